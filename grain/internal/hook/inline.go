package hook

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/torq-env/torq/grain"
)

const (
	// inlineShell names the command that a failure ends it in.
	inlineShell = `trap '{ torq_status=$?; set +x; } 2>/dev/null; [ "$torq_status" = 0 ] || echo "$torq_command failed" >&2' EXIT
set -e
`
	// shellCheck catches what set -e lets pass, as in "a && b".
	shellCheck = `
{ torq_status=$?; [ "$torq_status" = 0 ]; } 2>/dev/null || exit "$torq_status"
`

	inlinePowerShell = "$ErrorActionPreference = 'Stop'\n"
	// powerShellCheck is for programs, whose exit code is no error to PowerShell.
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
