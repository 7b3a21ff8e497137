package blueprint_test

import (
	"fmt"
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

// The templates that take all the work there is are left to BenchmarkRefusal.
func TestTemplatesPastALimitAreRefused(t *testing.T) {
	const steps, size, work = "limit of 1,000,000 loop steps", "limit of 8 MiB", "limit on the work"
	limits := map[string]string{
		"go-range": steps, "go-nested": steps, "go-until": steps, "go-repeat": size, "go-doubling": size, "go-escapes": size,
		"go-regex-text": work, "go-regex-all": work, "go-json-list": work, "go-json-objects": work,
		"liquid-range": steps, "liquid-list": steps, "liquid-nested": steps, "liquid-doubling": size, "liquid-json": work,
	}
	eachPastLimit(t, func(name string, g blueprint.Grain) {
		if want, ok := limits[name]; ok {
			t.Run(name, func(t *testing.T) {
				_, err := g.Render(testScope())
				wantError(t, err, want)
			})
		}
	})
}

func TestTheLimitsCanBeReached(t *testing.T) {
	for template, want := range map[string]string{
		`<< $n := 0 >><< range 1000000 >><< $n = . >><< end >><< $n >>`:     `"999999"`,
		`<< range until 1000000 >><< end >>a`:                               `"a"`,
		`<< range 2000000000 >><< if . >><< break >><< end >>a<< end >>`:    `"a"`,
		`<< regexReplaceAll "\\s+" (repeat 20000 "a  ") "" | len >>`:        `"20000"`,
		`<< repeat 8388608 "a" | len >>`:                                    `"8388608"`,
		`<< (genSignedCert "a" nil nil 1 (genCA "b" 1)).Cert | trunc 10 >>`: `"-----BEGIN"`,
		`{% for i in (1..1000000) %}{% assign n = i %}{% endfor %}{{ n }}`:  `"1000000"`,
	} {
		if got, err := renderValue(t, template); err != nil || string(got.JSON) != want {
			t.Errorf("%s gave %s, %v; want %s", template, got.JSON, err, want)
		}
	}
}

// manyTypos has 25,000 inputs, and 8,000 references that each miss one by a letter.
func manyTypos() []byte {
	text := []byte("spec_version: 2\ninputs:\n")
	for i := range 25_000 {
		text = fmt.Appendf(text, "  input%05d:\n", i)
	}
	text = append(text, "grains:\n  a:\n    kind: terraform\n    spec:\n      source: {path: a}\n      inputs:\n"...)
	for i := range 8000 {
		text = fmt.Appendf(text, "        - v%d: << .inputs.inpux%05[1]d >>\n", i)
	}
	return text
}

func TestTheSearchForSuggestionsIsBounded(t *testing.T) {
	_, diagnostics := blueprint.Parse("b.yaml", manyTypos())
	first, late := diagnostics[0].Message, diagnostics[100].Message
	if !strings.Contains(first, `did you mean "input00000"?`) || !strings.Contains(late, `"inpux00100" (known: input00000,`) {
		t.Errorf("got %q and %q", first, late)
	}
}

func BenchmarkManyTypos(b *testing.B) {
	text := manyTypos()
	for b.Loop() {
		blueprint.Parse("b.yaml", text)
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
