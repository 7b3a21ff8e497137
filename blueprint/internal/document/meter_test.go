package document

import (
	"fmt"
	"strings"
	"testing"
)

// Each file ends in a syntax error, which is what would be reported if yaml.v3 read that far.
func TestReadingStopsAtALimit(t *testing.T) {
	var directives strings.Builder
	for i := range 3 * maxDirectives {
		fmt.Fprintf(&directives, "%%TAG !t%d! x\n", i)
	}
	for _, c := range []struct{ name, source, want string }{
		{"flow depth", strings.Repeat("[", 5000), tooDeep},
		{"block depth", strings.Repeat("- ", 5000), tooDeep},
		{"nodes", "[" + strings.Repeat("a,", 3*maxNodes), tooManyNodes},
		{"comments", strings.Repeat("- a # b\n  # c\n\n# d\n", maxNodes-1), "limit of 200,000 comments"},
		{"directives", directives.String(), "limit of 1,000 %TAG directives"},
		{"lines", strings.Repeat("\n\u0085", maxLines), "limit of 1,000,000 lines"},
	} {
		d, problems := Read([]byte(c.source + "\n@"))
		if d.Root != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, c.want) {
			t.Errorf("%s: got %v", c.name, problems)
		}
	}
}

func TestAFileAtTheLimitsIsRead(t *testing.T) {
	for name, source := range map[string]string{
		"flow depth":  strings.Repeat("[", maxDepth) + strings.Repeat(" ", 2000) + strings.Repeat("]", maxDepth),
		"block depth": strings.Repeat("- ", maxDepth) + strings.Repeat("a", 2000),
		"nodes":       strings.Repeat("- &a !!seq []\n", maxNodes-1),
	} {
		if d, problems := Read([]byte(source)); d.Root == nil || len(problems) > 0 {
			t.Errorf("%s: got %v", name, problems)
		}
	}
}
