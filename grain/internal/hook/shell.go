package hook

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/internal/process"
)

// Files beside the one that $TORQ_ENV names.
const (
	exportsSuffix = ".exports"
	startupSuffix = ".startup"
)

// outputMark sets a hook's outputs apart from its environment in a dump. No variable's name has a space.
const outputMark = "output "

// prologue makes a shell dump its environment and its outputs however it ends, except by exec.
func (h Hook) prologue() string {
	return "torq_write() {\n/usr/bin/env -0\n" + printVariables(outputMark, h.Outputs) + "}\n" + dumpOnExit
}

// printVariables returns shell code that prints each variable that is set as the mark, NAME=value and a NUL.
func printVariables(mark string, names []string) string {
	var code strings.Builder
	for _, name := range names {
		if identifier.MatchString(name) {
			fmt.Fprintf(&code, `[ -z "${%s+set}" ] || command printf '%s%%s=%%s\0' %[1]s "$%[1]s"`+"\n", name, mark)
		}
	}
	return code.String()
}

// dumpOnExit saves the output of torq_write when the shell exits. The alias covers a script that calls exit after
// setting an EXIT trap of its own. A subshell must not dump, since it may exit last. The redirections keep all this out
// of the trace of set -x.
const dumpOnExit = `torq_dump() {
	set +x
	[ "${BASHPID:-$(exec /bin/sh -c 'echo $PPID')}" != $$ ] || torq_write >|"$torq_exports"
} 2>/dev/null
torq_exit() { { set -- "${1:-$?}"; torq_dump; } 2>/dev/null; exit "$1"; }
torq_exports=$TORQ_ENV` + exportsSuffix + `
[ -z "${BASH_VERSION-}" ] || shopt -s expand_aliases
trap '{ torq_dump; } 2>/dev/null' EXIT
alias exit=torq_exit
`

// epilogue covers a script that sets such a trap and then simply ends.
const epilogue = `
{ set -- $?; set +x; } 2>/dev/null
exit "$1"
`

// restoreStartup gives the script the $BASH_ENV that it would have had.
const restoreStartup = `unset BASH_ENV
if [ -n "$TORQ_BASH_ENV" ]; then
	export BASH_ENV=$TORQ_BASH_ENV
	[ ! -r "$BASH_ENV" ] || . "$BASH_ENV"
fi
unset TORQ_BASH_ENV
`

var shells = []string{"sh", "bash", "dash", "ash"}

// sourced returns a command line that sources the script, between the prologue and the epilogue.
func (h Hook) sourced(shell []string) []string {
	options := slices.DeleteFunc(shell, func(word string) bool { return word == "-" || word == "--" })
	return slices.Concat(options, []string{"-c", h.prologue() + `. "$0"` + epilogue, h.Script}, h.Args)
}

// prepareBash sets a bash script up to be executed, since many do nothing when they are sourced. bash reads the
// prologue through BASH_ENV, and the epilogue is appended to the script until restore is called.
func (h Hook) prepareBash(command *process.Command, text []byte) (restore func() error, err error) {
	startup := command.Environ["TORQ_ENV"] + startupSuffix
	// bash expands this variable, so the path itself cannot stand in it.
	command.Environ = command.Environ.With(process.Environ{
		"BASH_ENV": "${TORQ_ENV}" + startupSuffix, "TORQ_BASH_ENV": command.Environ["BASH_ENV"],
	})
	if err := os.WriteFile(startup, []byte(restoreStartup+h.prologue()), 0o600); err != nil {
		return nil, err
	}
	return func() error { return h.rewrite(text) }, h.rewrite(append(text, epilogue...))
}

// rewrite changes the script, which is the run's own copy.
func (h Hook) rewrite(text []byte) error {
	if err := os.Chmod(h.Script, 0o700); err != nil {
		return err
	}
	return os.WriteFile(h.Script, text, 0o700)
}

// Quote makes text one word of a shell script.
func Quote(text string) string { return "'" + escapeQuotes(text) + "'" }

func escapeQuotes(text string) string { return strings.ReplaceAll(text, "'", `'\''`) }

// Traced lists the other ways in which bash may spell text under set -x.
func Traced(text string) []string {
	forms := []string{escapeQuotes(text), escapeControls(text, false), escapeControls(text, true)}
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return form == text })
}

// escapeControls spells text as between $' and '. Outside a UTF-8 locale, only ASCII is printable.
func escapeControls(text string, onlyASCII bool) string {
	const special, letters = "\a\b\x1b\f\n\r\t\v\\'", `abEfnrtv\'`
	var escaped strings.Builder
	for _, c := range []byte(text) {
		if i := strings.IndexByte(special, c); i >= 0 {
			escaped.Write([]byte{'\\', letters[i]})
		} else if c < ' ' || c == 0x7f || c > 0x7f && onlyASCII {
			fmt.Fprintf(&escaped, `\%03o`, c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}
