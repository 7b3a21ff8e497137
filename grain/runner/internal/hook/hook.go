// Package hook runs a grain's scripts, and learns which variables they leave for later commands.
//
// A shell script is sourced by a small wrapper that writes out the environment when the script ends.
// Any script may also append NAME=value lines to the file that $TORQ_ENV names.
package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/runner/internal/process"
)

// wrapper dumps the environment on every way out but exec. The alias covers a script that calls
// exit after setting an EXIT trap of its own. A subshell's exit must not dump, since it may come last.
// The redirections keep the wrapper out of the trace of set -x.
const wrapper = `torq_dump() {
	set +x
	[ "$(exec /bin/sh -c 'echo $PPID')" != $$ ] || /usr/bin/env -0 >|"$torq_exports"
} 2>/dev/null
torq_exit() { { set -- "${1:-$?}"; torq_dump; } 2>/dev/null; exit "$1"; }
torq_exports=$1; shift
[ -z "${BASH_VERSION-}" ] || shopt -s expand_aliases
trap '{ torq_dump; } 2>/dev/null' EXIT
alias exit=torq_exit
. "$0"
{ set -- $?; set +x; } 2>/dev/null
torq_exit "$1"
`

var shells = []string{"sh", "bash", "dash", "ash"}

// Hook is a script to run.
type Hook struct {
	Script string
	Args   []string
	// Dir is where it runs, and Scratch a private folder for its exports.
	Dir, Scratch   string
	Environ        process.Environ
	Stdout, Stderr io.Writer
	// Group keeps what the script leaves running.
	Group *process.Group
}

// Run runs the script, and returns how it changed the environment.
func (h Hook) Run(ctx context.Context) (Changes, error) {
	scratch, err := os.MkdirTemp(h.Scratch, "hook-")
	if err != nil {
		return Changes{}, err
	}
	defer os.RemoveAll(scratch)
	exports, lines := filepath.Join(scratch, "exports"), filepath.Join(scratch, "env")
	if err := os.WriteFile(lines, nil, 0o600); err != nil {
		return Changes{}, err
	}
	words, err := h.commandLine(exports)
	if err != nil {
		return Changes{}, err
	}

	var stdout, stderr process.Tail
	environ := h.Environ.With(process.Environ{"TORQ_ENV": lines})
	command := process.Command{
		Path: words[0], Args: words[1:], Dir: h.Dir, Environ: environ,
		Stdout: io.MultiWriter(h.Stdout, &stdout), Stderr: io.MultiWriter(h.Stderr, &stderr),
	}
	if err := h.Group.Run(ctx, command); err != nil {
		return Changes{}, withLastWords(err, stderr.String(), stdout.String())
	}
	return readChanges(environ, exports, lines)
}

// commandLine names the interpreter itself, so that the script needs no run bit.
func (h Hook) commandLine(exports string) ([]string, error) {
	text, err := os.ReadFile(h.Script)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(text, []byte("#!")) && bytes.IndexByte(text[:min(len(text), 512)], 0) >= 0 {
		return append([]string{h.Script}, h.Args...), os.Chmod(h.Script, 0o700)
	}
	// The script is the run's own copy, and no interpreter reads a Windows editor's marks.
	clean := bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	if len(clean) != len(text) {
		if err := errors.Join(os.Chmod(h.Script, 0o700), os.WriteFile(h.Script, clean, 0o700)); err != nil {
			return nil, err
		}
	}
	interpreter := shebang(clean)
	if len(interpreter) == 0 {
		interpreter = []string{"sh"}
		if _, err := h.lookPath("bash"); err == nil {
			interpreter = []string{"bash"}
		}
	}
	isShell := slices.Contains(shells, filepath.Base(interpreter[0]))
	if interpreter[0], err = h.lookPath(interpreter[0]); err != nil {
		return nil, err
	}
	if isShell {
		options := slices.DeleteFunc(interpreter, func(word string) bool { return word == "-" || word == "--" })
		return slices.Concat(options, []string{"-c", wrapper, h.Script, exports}, h.Args), nil
	}
	return slices.Concat(interpreter, []string{h.Script}, h.Args), nil
}

// shebang returns the interpreter and its options, seeing through env.
func shebang(text []byte) []string {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	rest, ok := strings.CutPrefix(string(line), "#!")
	if !ok {
		return nil
	}
	words := strings.Fields(rest)
	if len(words) > 1 && filepath.Base(words[0]) == "env" {
		program := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return word == "-S" })
		if len(program) > 0 && !strings.ContainsAny(program[0][:1], "-") && !strings.Contains(program[0], "=") {
			return program
		}
	}
	return words
}

// lookPath searches the run's PATH, then the agent's.
func (h Hook) lookPath(program string) (string, error) {
	if !strings.Contains(program, "/") {
		for _, dir := range filepath.SplitList(h.Environ["PATH"]) {
			if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(dir) {
				return path, nil
			}
		}
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("its interpreter, %s, is not on the agent; install it, or change the script's first line", program)
	}
	return path, nil
}

// withLastWords adds the end of the first stream that has any.
func withLastWords(err error, streams ...string) error {
	for _, text := range streams {
		if text = strings.TrimSpace(text); text != "" {
			lines := strings.Split(text, "\n")
			return fmt.Errorf("%w\n%s", err, strings.Join(lines[max(0, len(lines)-10):], "\n"))
		}
	}
	return err
}
