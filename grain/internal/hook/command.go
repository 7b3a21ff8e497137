package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/torq-env/torq/grain/internal/process"
)

// linesSuffix is added to the name of a command's script to name its $TORQ_ENV file.
const linesSuffix = ".env"

// Command is one of a shell grain's commands.
type Command struct {
	Script string
	// Variables are set in its shell and not exported, so they may have any size.
	Variables map[string]string
	// Outputs name the shell variables to read when it ends.
	Outputs []string
	// Dir is where it runs. The script is written beside Dir, as File, which the shell's errors name.
	Dir, File      string
	Environ        process.Environ
	Stdout, Stderr io.Writer
	// Group keeps what the command leaves running.
	Group *process.Group
}

// Run runs the command in a shell of its own. It returns those of the outputs that were set, and the
// lines of $TORQ_ENV, even if the command fails.
func (c Command) Run(ctx context.Context) (process.Environ, error) {
	name := defaultShell(c.Environ)
	shell, err := lookPath(c.Environ, name)
	if err != nil {
		return nil, err
	}
	script := filepath.Join(filepath.Dir(c.Dir), c.File)
	lines := script + linesSuffix
	for file, text := range map[string]string{script: c.Script + "\n", lines: "", lines + startupSuffix: c.startup()} {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	// The script has a file to itself, so that its lines keep their numbers.
	body := `. "$TORQ_ENV` + startupSuffix + `"; . ` + Quote("../"+c.File) + epilogue
	runErr := run(ctx, c.Group, process.Command{
		Path: shell, Args: []string{"-c", body, name}, Dir: c.Dir,
		Environ: c.Environ.With(process.Environ{"TORQ_ENV": lines}), Stdout: c.Stdout, Stderr: c.Stderr,
	})
	variables, err := readDump(lines + exportsSuffix)
	return variables, errors.Join(runErr, err, readLines(lines, variables))
}

// startup returns shell code that sets the variables, and writes each output as NAME=value and a NUL on exit.
func (c Command) startup() string {
	var text strings.Builder
	for name, value := range c.Variables {
		if identifier.MatchString(name) {
			fmt.Fprintf(&text, "unset %s; %[1]s=%s\n", name, Quote(value))
		}
	}
	if len(c.Outputs) == 0 {
		return text.String()
	}
	text.WriteString("torq_write() {\n:\n" + printVariables("", c.Outputs) + "}\n" + dumpOnExit + dumpOnError)
	if strings.Contains(c.Script, "trap") && !namesERR.MatchString(c.Script) {
		text.WriteString(dumpInFunctions)
	}
	return text.String()
}

// dumpOnError covers a command that set -e ends after it has set an EXIT trap of its own.
const dumpOnError = `[ -z "${BASH_VERSION-}" ] || trap '{ [[ $- != *e* ]] || torq_dump; } 2>/dev/null' ERR
`

// dumpInFunctions makes functions inherit that ERR trap. They would inherit a command's own ERR trap too, so it is used
// only for a command that mentions `trap` and not ERR.
const dumpInFunctions = `[ -z "${BASH_VERSION-}" ] || set -E
`

var namesERR = regexp.MustCompile(`\bERR\b`)

// readDump reads what torq_write wrote, if it ran.
func readDump(file string) (process.Environ, error) {
	dump, err := readBounded(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return process.Environ{}, fmt.Errorf("read its variables: %w", err)
	}
	pairs := strings.Split(string(dump), "\x00")
	// A shell that was killed may have left the last one unfinished.
	return process.ParseEnviron(pairs[:len(pairs)-1]), nil
}

// RecoverVariables returns the variables of a command whose agent died, given the path of its script. The shell was told to stop
// when that happened, and has a moment to write them.
func RecoverVariables(ctx context.Context, script string) process.Environ {
	lines := script + linesSuffix
	for deadline := time.Now().Add(process.Linger); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if dump, err := os.Stat(lines + exportsSuffix); err == nil && dump.Size() > 0 {
			break
		}
	}
	variables, _ := readDump(lines + exportsSuffix)
	_ = readLines(lines, variables)
	return variables
}

// Killed reports whether a command's shell, or the last program that it ran, was killed by a signal.
func Killed(err error) bool {
	var exit *exec.ExitError
	return errors.As(err, &exit) && (!exit.Exited() || exit.ExitCode() == 128+int(syscall.SIGKILL))
}
