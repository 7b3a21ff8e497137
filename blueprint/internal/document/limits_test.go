package document

import (
	"fmt"
	"strings"
	"testing"
)

func TestAFilePastALimitIsRefused(t *testing.T) {
	var directives strings.Builder
	for i := range 3 * maxDirectives {
		fmt.Fprintf(&directives, "%%TAG !t%d! x\n", i)
	}
	for _, c := range []struct{ name, source, want string }{
		{"flow depth", strings.Repeat("[", 5000) + strings.Repeat("]", 5000), tooDeep},
		{"block depth", strings.Repeat("- ", 5000), tooDeep},
		{"nodes", "[" + strings.Repeat("a,", 3*maxNodes) + "]", tooManyNodes},
		{"comments", strings.Repeat("- a # b\n  # c\n\n# d\n", maxNodes-1), "limit of 1 MiB"},
		{"directives", directives.String(), "limit of 1,000 %TAG directives"},
		{"lines", strings.Repeat("\n", maxLines+1), "limit of 1,000,000 lines"},
	} {
		d, problems := Read([]byte(c.source))
		if d.Root != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, c.want) {
			t.Errorf("%s: got %v", c.name, problems)
		}
	}
}

func TestAFileAtTheLimitsIsRead(t *testing.T) {
	for name, source := range map[string]string{
		"flow depth":  strings.Repeat("[", maxDepth) + strings.Repeat(" ", 2000) + strings.Repeat("]", maxDepth),
		"block depth": strings.Repeat("- ", maxDepth) + strings.Repeat("a", 2000),
		"nodes":       strings.Repeat("- &a []\n", maxNodes-1),
	} {
		if d, problems := Read([]byte(source)); d.Root == nil || len(problems) > 0 {
			t.Errorf("%s: got %v", name, problems)
		}
	}
}

func TestSyntaxErrorsAreLocated(t *testing.T) {
	for source, want := range map[string]Place{
		"a: 'b\nc: d\n":                   {1, 4},
		"a: b\nc: 'd\n---\ne: f\n":        {2, 4},
		"a: b\nc: [d,\n  e\nf: g\n":       {2, 4},
		"a: b\nc\nd: e\n":                 {2, 1},
		"a:\n  b: c\n\n  d: e\n f: 'g'\n": {5, 2},
		"a: {b: c}'\nd: e\nf: 'g'\n":      {1, 10},

		strings.Repeat("#\n", maxSearched) + "a: b: c\n": {maxSearched + 1, 1},
	} {
		if _, problems := Read([]byte(source)); len(problems) != 1 || problems[0].Place != want {
			t.Errorf("%.40q: got %v, want %v", source, problems, want)
		}
	}
}
