package hook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/internal/process"
)

// maxVariables bounds what one script hands back in one file.
const maxVariables = 8 << 20

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// shellsOwn change in every shell, whatever the script does.
	shellsOwn = []string{"_", "PWD", "OLDPWD", "SHLVL", "PS1", "PS2"}
)

// Changes are what a script did to its environment.
type Changes struct {
	Set   process.Environ
	Unset []string
}

func readChanges(before process.Environ, exportsFile, linesFile string) (Changes, error) {
	changes := Changes{Set: process.Environ{}}
	dump, err := os.ReadFile(exportsFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return changes, err
	}
	if len(dump) > 0 {
		changes.diff(before, process.ParseEnviron(strings.Split(string(dump), "\x00")))
	}
	return changes, readLines(linesFile, changes.Set)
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
