package hook_test

import (
	"io"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/internal/process"
)

func TestOutputsSurviveSetEInAFunction(t *testing.T) {
	for name, c := range map[string]struct{ script, printed string }{
		"no trap":                   {`f() { made=yes; false; }; f`, ""},
		"an EXIT trap":              {`trap 'echo "left with $?"' EXIT; f() { made=yes; (exit 3); }; f`, "left with 3\n"},
		"an EXIT trap set inside":   {`g() { false; }; f() { trap 'echo left' EXIT; made=yes; g; }; f`, "left\n"},
		"a subshell that fails":     {`trap 'echo left' EXIT; f() { made=yes; (made=no; false); }; f`, "left\n"},
		"an ERR trap is left alone": {`trap 'echo failed' ERR; made=$(false; echo yes); f() { false; }; f`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var group process.Group
			defer group.Close()
			var printed strings.Builder
			outputs, err := hook.Command{
				Script: "set -e; " + c.script, Outputs: []string{"made"}, Dir: t.TempDir(), File: "command", Group: &group,
				Environ: process.Environ{"PATH": "/usr/bin:/bin"}, Stdout: &printed, Stderr: io.Discard,
			}.Run(t.Context())
			if err == nil || outputs["made"] != "yes" || printed.String() != c.printed {
				t.Errorf("got the error %v and the outputs %q, and it printed %q", err, outputs, printed.String())
			}
		})
	}
}
