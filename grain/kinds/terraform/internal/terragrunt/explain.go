package terragrunt

import (
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	unknownVersion = "Terragrunt (0.0.0)"
	versionHint    = "\nThis build of Terragrunt does not know its own version, as conda's do not. " +
		"Give the grain a `tg-version`, and make " + constraintSetting + " plain text, the same in every unit, or remove it"
)

var (
	errorStart = regexp.MustCompile(`(?m)^[0-9:.]* *ERROR +`)
	noise      = regexp.MustCompile(`(?m)^(Unable to determine underlying exit code.*|error occurred:|[0-9:.]+ INFO .*|\s*)\n`)
	inCache    = regexp.MustCompile(` in \S*\.terragrunt-cache/\S+`)
)

// explain is Terragrunt's log from its first error on, with paths as the repository has them.
func explain(log string, err error, root string) string {
	log = strings.ReplaceAll(ansi.Strip(log), root+string(filepath.Separator), "")
	if first := errorStart.FindStringIndex(log); first != nil {
		log = log[first[0]:]
	} else if exit := (*exec.ExitError)(nil); errors.As(err, &exit) && !exit.Exited() {
		// A signal killed it, so its log does not hold the cause.
		return err.Error()
	}
	log = noise.ReplaceAllString(errorStart.ReplaceAllString(log, "")+"\n", "")
	log = strings.TrimPrefix(strings.TrimSpace(inCache.ReplaceAllString(log, "")), "* ")
	switch {
	case log == "":
		return err.Error()
	case strings.Contains(log, unknownVersion):
		return log + versionHint
	}
	return log
}
