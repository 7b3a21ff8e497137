// Package shell says which of a shell's variables go with a launch, and which with the local server.
//
// A launch takes the whole shell, since no list would know every provider. The variables belong to the
// environment, so that it is destroyed in the account that it was deployed to. The local server outlives
// the shell that started it, and so keeps only what describes the machine.
package shell

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/torq-env/torq/grain"
)

// maxPair is Linux's limit on one NAME=value.
const maxPair = 128<<10 - 1

// ForLocalServer returns the NAME=value pairs that describe the machine and not an account.
func ForLocalServer(environ []string) []string {
	var kept []string
	for _, pair := range environ {
		switch name, value, _ := strings.Cut(pair, "="); {
		case name == "TORQ_TOOLS_DIR" && value != "":
			// It may not exist yet, and the server works in another folder.
			dir, _ := filepath.Abs(value)
			kept = append(kept, name+"="+dir)
		case machineSetting.MatchString(name):
			kept = append(kept, name+"="+absolutePaths(name, value))
		}
	}
	return kept
}

// Capture returns the variables named in pass and, with whole, all for which [IsForwarded] holds.
// Those that a run cannot be given are dropped, each with a warning.
func Capture(environ []string, whole bool, pass []string) (variables map[string]string, warnings []string) {
	variables = map[string]string{}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		named := slices.Contains(pass, name)
		if !named && (!whole || !IsForwarded(name)) {
			continue
		}
		// For other variables, torq cannot know what a relative path is relative to.
		if named || cloudSetting.MatchString(name) || machineSetting.MatchString(name) {
			value = absolutePaths(name, value)
		}
		if err := check(name, value); err != nil {
			warnings = append(warnings, fmt.Sprintf("your shell's %s is dropped; %v", name, err))
		} else {
			variables[name] = value
		}
	}
	return variables, warnings
}

func check(name, value string) error {
	switch pair := name + "=" + value; {
	case !utf8.ValidString(pair):
		// JSON would change its bytes.
		return errors.New("it is not UTF-8 text")
	case len(pair) > maxPair:
		return errors.New("it is over 128 KiB")
	}
	return grain.CheckVariable(name)
}

// absolutePaths makes the relative paths in a setting absolute, since runs work in other folders.
func absolutePaths(name, value string) string {
	if !namesPaths.MatchString(name) || strings.HasPrefix(name, "TF_VAR_") {
		return value
	}
	paths := filepath.SplitList(value)
	for i, path := range paths {
		if _, err := os.Stat(path); err == nil && !filepath.IsAbs(path) {
			paths[i], _ = filepath.Abs(path)
		}
	}
	return strings.Join(paths, string(filepath.ListSeparator))
}
