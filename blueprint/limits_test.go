package blueprint_test

import (
	"os"
	"strings"
	"testing"

	"github.com/torq-env/torq/blueprint"
)

// eachPastLimit calls refuse with a grain for each template of testdata/past_limits.txt.
func eachPastLimit(tb testing.TB, refuse func(name string, g blueprint.Grain)) {
	tb.Helper()
	lines, err := os.ReadFile("testdata/past_limits.txt")
	if err != nil {
		tb.Fatal(err)
	}
	for line := range strings.Lines(string(lines)) {
		if name, template, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			b, diagnostics := blueprint.Parse("b.yaml", []byte(withValue(template)))
			if len(diagnostics) > 0 {
				tb.Fatal(diagnostics)
			}
			refuse(name, b.Grains[2])
		}
	}
}

func TestTemplatesPastALimitAreRefused(t *testing.T) {
	eachPastLimit(t, func(name string, g blueprint.Grain) {
		t.Run(name, func(t *testing.T) {
			_, err := g.Render(testScope())
			wantError(t, err, "the limit")
		})
	})
}

func TestTheLimitsCanBeReached(t *testing.T) {
	for template, want := range map[string]string{
		`<< $n := 0 >><< range 1000000 >><< $n = . >><< end >><< $n >>`:     `"999999"`,
		`<< range until 1000000 >><< end >>a`:                               `"a"`,
		`<< range 2000000000 >><< if . >><< break >><< end >>a<< end >>`:    `"a"`,
		`<< repeat 8388608 "a" | len >>`:                                    `"8388608"`,
		`<< (genSignedCert "a" nil nil 1 (genCA "b" 1)).Cert | trunc 10 >>`: `"-----BEGIN"`,
		`{% for i in (1..1000000) %}{% assign n = i %}{% endfor %}{{ n }}`:  `"1000000"`,
	} {
		if got, err := renderValue(t, template); err != nil || string(got.JSON) != want {
			t.Errorf("%s gave %s, %v; want %s", template, got.JSON, err, want)
		}
	}
}

func BenchmarkRefusal(b *testing.B) {
	eachPastLimit(b, func(name string, g blueprint.Grain) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := g.Render(testScope()); err == nil {
					b.Fatal("it was not refused")
				}
			}
		})
	})
}
