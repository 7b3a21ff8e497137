package hook_test

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/internal/process"
)

// run runs a script that has no run bit.
func run(t *testing.T, text string, args ...string) (hook.Changes, error) {
	t.Helper()
	dir := t.TempDir()
	script := filepath.Join(dir, "hook")
	if err := os.WriteFile(script, []byte(text), 0o400); err != nil {
		t.Fatal(err)
	}
	var group process.Group
	defer group.Close()
	return hook.Hook{
		Script: script, Args: args, Outputs: []string{"url", "empty", "unset"}, Dir: dir, Scratch: dir, Group: &group, Stdout: io.Discard, Stderr: io.Discard,
		Environ: process.Environ{"PATH": "/usr/bin:/bin", "OLD": "old", "not-a-name": "kept"},
	}.Run(t.Context())
}

func TestExportsSurviveEveryEnding(t *testing.T) {
	scripts := map[string]string{
		"the last line":        "export A=1",
		"exit":                 "export A=1; exit 0; export A=2",
		"a bare exit":          "export A=1; true || false; exit",
		"exit in a function":   "f() { export A=1; exit 0; }\nf",
		"a trap":               "trap 'echo bye' EXIT\nexport A=1",
		"a trap and exit":      "trap 'echo bye' EXIT\nexport A=1\n[ -z \"$A\" ] || exit 0",
		"strict options":       "set -euCf\nexport A=1",
		"a trace":              "set -x\nexport A=1\nexit 0",
		"set -a":               "set -a\nA=1",
		"a plain variable":     "B=2; export A=1",
		"a change of folder":   "cd /; export A=1",
		"closed streams":       "exec >&- 2>&-\nexport A=1",
		"$TORQ_ENV":            `echo A=1 >> "$TORQ_ENV"`,
		"$TORQ_ENV wins":       `export A=2; echo A=1 >> "$TORQ_ENV"`,
		"$TORQ_ENV and exec":   `echo A=1 >> "$TORQ_ENV"; exec true`,
		"a subshell ends last": "mkfifo gone\n(export B=2; cat gone; exit 0) &\nexec 3> gone\nexport A=1",
		"Windows line ends":    "export A=1\r\nexit 0\r\n",
	}
	for _, shebang := range []string{"", "#!/bin/sh\n", "#!/usr/bin/env bash\n", "#!/bin/bash -e\n"} {
		for name, script := range scripts {
			t.Run(cmp.Or(strings.TrimSpace(shebang), "no shebang")+" "+name, func(t *testing.T) {
				got, err := run(t, shebang+script+"\n")
				if diff := gocmp.Diff(hook.Changes{Set: process.Environ{"A": "1"}}, got); err != nil || diff != "" {
					t.Errorf("error %v; changes (-want +got):\n%s", err, diff)
				}
			})
		}
	}
}

func TestOutputsNeedNoExportAndNoSoundShebang(t *testing.T) {
	shebangs := []string{"", "#!/bin/sh\n", "#!/bin/bash -eu\n", "#!bin/bash\n", "#!/usr/local/absent/sh\n", "#!bin/env bash\n", "# !/bin/bash\n", "\n#!/bin/bash\n"}
	for _, shebang := range shebangs {
		for script, set := range map[string]process.Environ{
			"url='a=b\nc'; empty=":                          {},
			"trap : EXIT; url='a=b\nc'; empty=; exit 0":     {},
			"export url='a=b\nc'; echo empty= >> $TORQ_ENV": {"url": "a=b\nc", "empty": ""},
		} {
			got, err := run(t, shebang+script+"\n")
			if diff := gocmp.Diff(hook.Changes{Set: set, Outputs: process.Environ{"url": "a=b\nc", "empty": ""}}, got); err != nil || diff != "" {
				t.Errorf("%q: error %v; changes (-want +got):\n%s", shebang+script, err, diff)
			}
		}
	}
}

func TestValuesArriveAsTheyAre(t *testing.T) {
	const awkward = "a=b 'c' \"$(d)\" *\n\\n\n"
	got, err := run(t, `export FIRST="$1" COUNT=$#; unset OLD`, awkward, "")
	want := hook.Changes{Set: process.Environ{"FIRST": awkward, "COUNT": "2"}, Unset: []string{"OLD"}}
	if diff := gocmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; changes (-want +got):\n%s", err, diff)
	}
}

func TestInterpreters(t *testing.T) {
	for name, script := range map[string]string{
		"bash without a shebang":        `words=(0 1); export A=${words[1]}`,
		"a script run as main":          `if [[ ${BASH_SOURCE[0]} == "$0" ]]; then export A=1; fi`,
		"a guard against being sourced": "#!/usr/bin/env bash\n(return 0 2>/dev/null) || export A=1",
		"a return without a shebang":    "export A=1; return; export A=2",
		"a byte order mark":             "\ufeff#!/bin/sh\nexport A=1",
		"UTF-16":                        "\xff\xfe" + strings.Join(strings.Split("#!/bin/sh\r\nexport A=1\r\n", ""), "\x00") + "\x00",
		"bytes that are not UTF-8":      "export A=$(($(printf '\xe9' | wc -c)))\r\n",
		"awk, with an option":           "#!/usr/bin/env -S awk -f\nBEGIN { print \"A=1\" >> ENVIRON[\"TORQ_ENV\"] }",
	} {
		if got, err := run(t, script); err != nil || got.Set["A"] != "1" {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestFailures(t *testing.T) {
	for _, tt := range []struct{ script, want string }{
		{"echo out; echo err >&2; exit 3", "exit status 3\nerr"},
		{"echo out; false", "exit status 1\nout"},
		{"set -e; false; echo unreached", "exit status 1"},
		{"trap 'echo tidied' EXIT\nfalse || exit", "exit status 1\ntidied"},
		{"trap 'exit 4' EXIT", "exit status 4"},
		{"#!/bin/bash\ntrap 'echo tidied' EXIT\nfalse", "exit status 1\ntidied"},
		{"#!/bin/bash\nset -x\nfalse", "exit status 1\n+ false"},
		{"#!/bin/sh\nset -ex\nfalse", "exit status 1\n+ false"},
		{"#!/bin/sh\nset -x\nfalse", "exit status 1\n+ false"},
		{`echo secret >> "$TORQ_ENV"`, "line 1 of $TORQ_ENV is not NAME=value"},
		{"#!/usr/bin/env absent", "its interpreter, absent, is not on the agent; install it, or change the script's first line"},
	} {
		if _, err := run(t, tt.script+"\n"); err == nil || err.Error() != tt.want {
			t.Errorf("%q: got %q, want %q", tt.script, err, tt.want)
		}
	}
}

func TestAFailureNamesWindowsMarksInAScriptThatItRuns(t *testing.T) {
	for _, script := range []string{
		`printf 'true\r\n' > s; bash s`,
		`printf 'true\r\n' > s; sh s`,
		`printf 'set -e\r\n' > s; bash s`,
		`printf 'for x in a; do\r\n:\r\ndone\r\n' > s; . ./s`,
		`printf '#!/bin/sh\r\n' > s; chmod +x s; ./s`,
		`printf '#!/usr/bin/env bash\r\n' > s; chmod +x s; ./s`,
		`printf '\357\273\277true\n' > s; bash s`,
		`printf '\357\273\277true\n' > s; LC_ALL=C.UTF-8 bash s`,
	} {
		if _, err := run(t, script); err == nil || !strings.Contains(err.Error(), "Windows line ends (CRLF) or a byte order mark") {
			t.Errorf("%s: got %q", script, err)
		}
	}
}
