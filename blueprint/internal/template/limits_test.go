package template

import (
	"os"
	"strings"
	"testing"
	"time"
)

// eachHostile calls f with each template of testdata/past_limits.txt.
func eachHostile(tb testing.TB, f func(name string, compiled *Template)) {
	tb.Helper()
	lines, err := os.ReadFile("testdata/past_limits.txt")
	if err != nil {
		tb.Fatal(err)
	}
	for line := range strings.Lines(string(lines)) {
		if name, source, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			f(name, mustCompile(tb, source))
		}
	}
}

func mustCompile(tb testing.TB, source string) *Template {
	tb.Helper()
	compiled, problems := Detect([]string{source}).Compile(source)
	if len(problems) > 0 {
		tb.Fatal(source, problems)
	}
	return compiled
}

// untimed is a budget whose outcome does not depend on the speed of the machine.
func untimed() *Budget { return &Budget{deadline: time.Now().Add(time.Hour)} }

func TestHostileTemplatesAreRefused(t *testing.T) {
	const (
		steps, size, memory = "limit of 1,000,000 loop steps", "limit of 8 MiB", "limit of 160 MiB"
		work, short, crypto = "limit on the work of one call", "limit of 16 KiB", "limit of 12 password hashes"
		operations          = "limit of 10,000,000 operations"
	)
	limits := map[string]string{
		"go-range": steps, "go-nested": steps, "go-until": steps, "go-square": steps,
		"liquid-range": steps, "liquid-list": steps, "liquid-nested": steps,
		"go-repeat": size, "go-doubling": size, "go-escapes": size, "go-concat": size, "liquid-doubling": size,
		"go-json-list": memory, "go-json-objects": memory, "liquid-json": memory, "go-keep-text": memory,
		"go-keep-lists": memory, "go-keep-keys": memory, "go-shared-maps": memory,
		"go-regex-text": work, "go-regex-all": work, "go-many-matches": work, "go-long-random": work,
		"liquid-sort": work, "liquid-sum": work, "liquid-where": work,
		"go-long-version": short, "go-long-pattern": short, "liquid-long-format": short,
		"go-variables": operations, "go-lookups": operations, "go-text": operations, "liquid-variables": operations,
		"go-passwords": crypto, "go-derived": crypto, "go-certificates": crypto, "go-keys": crypto,
	}
	eachHostile(t, func(name string, compiled *Template) {
		t.Run(name, func(t *testing.T) {
			budget, want := untimed(), limits[name]
			budget.cryptoCalls = maxCryptoCalls - 1
			// The rest run for seconds before some limit stops them, which BenchmarkRefusal measures.
			if want == "" {
				budget.deadline, want = time.Now().Add(20*time.Millisecond), "past the limit"
			}
			if _, problem := compiled.Render(testScope(), budget); problem == nil || !strings.Contains(problem.Message, want) {
				t.Errorf("got %v, want %q", problem, want)
			}
		})
	})
}

func TestAPassedDeadlineSpendsTheBudget(t *testing.T) {
	for _, source := range []string{`<< range 9 >><< end >>`, `<< upper "a" >>`, `{% if 1 < 2 %}{% endif %}`} {
		budget := &Budget{deadline: time.Now().Add(-time.Second)}
		_, problem := mustCompile(t, source).Render(testScope(), budget)
		if problem == nil || !strings.Contains(problem.Message, "limit of 3 seconds") || !budget.Spent {
			t.Errorf("%s: got %v", source, problem)
		}
	}
}

func TestSlowCryptoMovesTheDeadline(t *testing.T) {
	budget := untimed()
	before := budget.deadline
	if _, problem := mustCompile(t, `<< bcrypt "a" >>`).Render(testScope(), budget); problem != nil || !budget.deadline.After(before) {
		t.Errorf("the deadline moved by %v (%v)", budget.deadline.Sub(before), problem)
	}
}

func TestTheLimitsCanBeReached(t *testing.T) {
	for source, want := range map[string]string{
		`<< $n := 0 >><< range 1000000 >><< $n = . >><< end >><< $n >>`:     `"999999"`,
		`<< range until 1000000 >><< end >>a`:                               `"a"`,
		`<< range 2000000000 >><< if . >><< break >><< end >>a<< end >>`:    `"a"`,
		`<< regexReplaceAll "\\s+" (repeat 20000 "a  ") "" | len >>`:        `"20000"`,
		`<< repeat 8388608 "a" | len >>`:                                    `"8388608"`,
		`<< (genSignedCert "a" nil nil 1 (genCA "b" 1)).Cert | trunc 10 >>`: `"-----BEGIN"`,
		`{% for i in (1..1000000) %}{% assign n = i %}{% endfor %}{{ n }}`:  `"1000000"`,

		`<< $d := dict >><< range 100000 >><< $_ := set $d (print .) . >><< end >><< len $d >>`: `"100000"`,
		`<< $l := list >><< range 3000 >><< $l = append $l . >><< end >><< len $l >>`:           `"3000"`,
	} {
		got, problem := mustCompile(t, source).Render(testScope(), untimed())
		if problem != nil || string(got.JSON) != want {
			t.Errorf("%s gave %s, %v; want %s", source, got.JSON, problem, want)
		}
	}
}

func BenchmarkRefusal(b *testing.B) {
	eachHostile(b, func(name string, compiled *Template) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, problem := compiled.Render(testScope(), &Budget{}); problem == nil {
					b.Fatal("it was not refused")
				}
			}
		})
	})
}
