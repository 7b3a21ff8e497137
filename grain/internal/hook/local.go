package hook

import (
	"context"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
)

// Local is the command of a local-exec.
type Local struct {
	Command     grain.Command
	Language    string
	Interpreter []string
	// Dir is where it runs. The script is written to File, so that no command line has its values.
	Dir, File      string
	Environ        process.Environ
	Stdout, Stderr io.Writer
	Group          *process.Group
}

var (
	shellCommandFlag      = regexp.MustCompile(`^-[a-zA-Z]*c[a-zA-Z]*$`)
	powerShellCommandFlag = regexp.MustCompile(`(?i)^-(c|command|f|file)$`)
)

// Run waits for the command, but not for what it leaves running.
func (l Local) Run(ctx context.Context) error {
	words := slices.Clone(l.Interpreter)
	if len(words) == 0 {
		words = []string{defaultShell(l.Environ)}
	}
	program, err := lookPath(l.Environ, words[0])
	if err != nil {
		return err
	}
	switch l.Language {
	case grain.POSIXShell:
		argument := l.File
		if slices.ContainsFunc(words, shellCommandFlag.MatchString) {
			argument = ". " + Quote(l.File)
		}
		words, err = append(words, argument), os.WriteFile(l.File, []byte(shellValues(l.Command)+l.Command.Script+"\n"), 0o600)
	case grain.PowerShell:
		words = append(slices.DeleteFunc(words, powerShellCommandFlag.MatchString), "-File", l.File+".ps1")
		err = os.WriteFile(l.File+".ps1", Inline(l.Language, []grain.Command{l.Command}), 0o600)
	default:
		words = append(words, l.Command.Script)
	}
	if err != nil {
		return err
	}
	return run(ctx, l.Group, process.Command{Path: program, Args: words[1:], Dir: l.Dir, Environ: l.Environ, Stdout: l.Stdout, Stderr: l.Stderr})
}
