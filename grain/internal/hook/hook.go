// Package hook runs a grain's hooks and shell commands, and learns which variables they leave for later commands.
//
// A shell script runs between a few lines that write out its variables when it ends.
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
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/internal/process"
)

type Hook struct {
	Script string
	Args   []string
	// Outputs name the shell variables to read when it ends, whether or not it exports them.
	Outputs []string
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
	lines := filepath.Join(scratch, "env")
	if err := os.WriteFile(lines, nil, 0o600); err != nil {
		return Changes{}, err
	}
	environ := h.Environ.With(process.Environ{"TORQ_ENV": lines})
	command := process.Command{Dir: h.Dir, Environ: environ, Stdout: h.Stdout, Stderr: h.Stderr}
	restore, err := h.prepare(&command)
	if err != nil {
		return Changes{}, err
	}
	if err := errors.Join(run(ctx, h.Group, command), restore()); err != nil {
		return Changes{}, err
	}
	return h.readChanges(environ, lines+exportsSuffix, lines)
}

// prepare fills in the command line. It runs the interpreter directly, so that the script need not be executable.
func (h Hook) prepare(command *process.Command) (restore func() error, err error) {
	restore = func() error { return nil }
	text, err := os.ReadFile(h.Script)
	if err != nil {
		return nil, err
	}
	clean := toUnixText(text)
	if !bytes.HasPrefix(clean, []byte("#!")) && bytes.IndexByte(clean[:min(len(clean), 512)], 0) >= 0 {
		command.Path, command.Args = h.Script, h.Args
		return restore, os.Chmod(h.Script, 0o700)
	}
	if !bytes.Equal(clean, text) {
		if err := h.rewrite(clean); err != nil {
			return nil, err
		}
	}
	interpreter := shebang(clean)
	declared := len(interpreter) > 0
	if !declared {
		interpreter = []string{defaultShell(h.Environ)}
	}
	name := filepath.Base(interpreter[0])
	if interpreter[0], err = lookPath(h.Environ, interpreter[0]); err != nil && slices.Contains(shells, name) {
		// Torque sources its hooks, so a first line such as #!bin/bash goes unnoticed there.
		interpreter[0], err = lookPath(h.Environ, name)
	}
	if err != nil {
		return nil, err
	}
	words := slices.Concat(interpreter, []string{h.Script}, h.Args)
	if declared && name == "bash" {
		restore, err = h.prepareBash(command, clean)
	} else if slices.Contains(shells, name) {
		words = h.sourced(interpreter)
	}
	command.Path, command.Args = words[0], words[1:]
	return restore, err
}

func defaultShell(environ process.Environ) string {
	if _, err := lookPath(environ, "bash"); err == nil {
		return "bash"
	}
	return "sh"
}

// shebang returns the interpreter and its options, without a leading /usr/bin/env.
func shebang(text []byte) []string {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	rest, ok := strings.CutPrefix(string(line), "#!")
	if !ok {
		return nil
	}
	words := strings.Fields(rest)
	if len(words) > 1 && filepath.Base(words[0]) == "env" {
		program := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return word == "-S" })
		if len(program) > 0 && !strings.HasPrefix(program[0], "-") && !strings.Contains(program[0], "=") {
			return program
		}
	}
	return words
}

// lookPath searches the run's PATH, then the agent's.
func lookPath(environ process.Environ, program string) (string, error) {
	if !strings.Contains(program, "/") {
		for _, dir := range filepath.SplitList(environ["PATH"]) {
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

// run runs a command, and adds the end of its output to any error.
func run(ctx context.Context, group *process.Group, command process.Command) error {
	var stdout, stderr process.Tail
	command.Stdout, command.Stderr = io.MultiWriter(command.Stdout, &stdout), io.MultiWriter(command.Stderr, &stderr)
	err := group.Run(ctx, command)
	if err == nil {
		return nil
	}
	if windowsSymptom.MatchString(stderr.String()) {
		err = fmt.Errorf("%w; %s", err, windowsHint)
	}
	return Explain(err, &stdout, &stderr)
}

// Explain adds to err the last lines of stderr, or of stdout if stderr is empty.
func Explain(err error, stdout, stderr *process.Tail) error {
	for _, text := range []string{stderr.String(), stdout.String()} {
		if text = strings.TrimSpace(text); text != "" {
			lines := strings.Split(text, "\n")
			return fmt.Errorf("%w\n%s", err, strings.Join(lines[max(0, len(lines)-10):], "\n"))
		}
	}
	return err
}

// maxVariables bounds what one script hands back in one file.
const maxVariables = 8 << 20

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// shellsOwn are the variables that change in every shell, whatever the script does.
	shellsOwn = []string{"_", "PWD", "OLDPWD", "SHLVL", "PS1", "PS2"}
)

// Changes are what a script did to its environment.
type Changes struct {
	Set   process.Environ
	Unset []string
	// Outputs has those of the hook's outputs that are set.
	Outputs process.Environ
}

func (h Hook) readChanges(before process.Environ, exportsFile, linesFile string) (Changes, error) {
	changes, lines := Changes{Set: process.Environ{}}, process.Environ{}
	dump, err := readDump(exportsFile)
	if err != nil {
		return changes, err
	} else if err := readLines(linesFile, lines); err != nil {
		return changes, err
	}
	for _, name := range h.Outputs {
		value, set := lines[name]
		if !set {
			value, set = dump[outputMark+name]
		}
		if set {
			changes.Outputs = changes.Outputs.With(process.Environ{name: value})
		}
		delete(dump, outputMark+name)
	}
	if len(dump) > 0 {
		changes.diff(before, dump)
	}
	changes.Set = changes.Set.With(lines)
	return changes, nil
}

// readLines adds the variables in the file that $TORQ_ENV names.
func readLines(file string, variables process.Environ) error {
	lines, err := readBounded(file)
	if err != nil {
		return fmt.Errorf("read $TORQ_ENV: %w", err)
	}
	for i, line := range strings.Split(string(lines), "\n") {
		name, value, ok := strings.Cut(strings.TrimSuffix(line, "\r"), "=")
		switch {
		case ok && identifier.MatchString(name):
			variables[name] = value
		case strings.TrimSpace(line) != "":
			return fmt.Errorf("line %d of $TORQ_ENV is not NAME=value", i+1)
		}
	}
	return nil
}

func readBounded(file string) ([]byte, error) {
	if info, err := os.Stat(file); err == nil && info.Size() > maxVariables {
		return nil, fmt.Errorf("over the limit of %d MiB", maxVariables>>20)
	}
	return os.ReadFile(file)
}

func (c *Changes) diff(before, after process.Environ) {
	// Shells drop variables with other names, which is not the script's doing.
	counts := func(name string) bool { return identifier.MatchString(name) && !slices.Contains(shellsOwn, name) }
	for name, value := range after {
		if old, had := before[name]; counts(name) && (!had || old != value) {
			c.Set[name] = value
		}
	}
	for name := range before {
		if _, has := after[name]; counts(name) && !has {
			c.Unset = append(c.Unset, name)
		}
	}
}
