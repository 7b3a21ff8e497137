package hook

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
)

const (
	// inlineShell starts a script that stops at the first failure, and prints the name of the command that failed.
	inlineShell = `trap '{ torq_status=$?; set +x; } 2>/dev/null; [ "$torq_status" = 0 ] || echo "$torq_command failed" >&2' EXIT
set -e
`
	// shellCheck catches what set -e lets pass, as in "a && b".
	shellCheck = `
{ torq_status=$?; [ "$torq_status" = 0 ]; } 2>/dev/null || exit "$torq_status"
`

	inlinePowerShell = "$ErrorActionPreference = 'Stop'\n"
	// powerShellCheck is needed because PowerShell does not treat a program's exit code as an error.
	powerShellCheck = `
if (-not $? -or $LASTEXITCODE) {
  [Console]::Error.WriteLine('%s failed')
  if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 }
}
`
)

// Inline joins commands into one script, which ends at the first that fails, with its exit code.
func Inline(language string, commands []grain.Command) []byte {
	if language == grain.PowerShell {
		script := []byte(inlinePowerShell)
		for _, command := range commands {
			script = fmt.Appendf(script, "%s%s\n"+powerShellCheck, powerShellValues(command), command.Script, cmp.Or(command.Name, "the command"))
		}
		return script
	}
	script := []byte(inlineShell)
	for _, command := range commands {
		script = fmt.Appendf(script, "{ torq_command=%s; %s:; } 2>/dev/null\n%s\n%s", Quote(command.Name), shellValues(command), command.Script, shellCheck)
	}
	return script
}

// shellValues sets the variables that a command reads, and exports none.
func shellValues(command grain.Command) string {
	var text strings.Builder
	for i, value := range command.Values {
		fmt.Fprintf(&text, "unset torq_value_%d; torq_value_%[1]d=%s; ", i+1, Quote(value.Text()))
	}
	return text.String()
}

// powerShellValues returns a line that sets $torq_value_1 and so on, to go before a script that reads them.
func powerShellValues(command grain.Command) string {
	var line strings.Builder
	for i, value := range command.Values {
		fmt.Fprintf(&line, "$torq_value_%d = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('%s')); ",
			i+1, base64.StdEncoding.EncodeToString([]byte(value.Text())))
	}
	return line.String() + "\n"
}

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
