// Package shell says which of a shell's variables go with a launch, and which with the local server.
//
// Cloud settings belong to an environment, so that it is destroyed in the account that it was
// deployed to. The local server outlives the shell that started it, and so keeps none.
package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
)

var (
	cloudSetting = regexp.MustCompile(`^((AWS|ARM|AZURE|GOOGLE|TF|TG|TERRAGRUNT)_.*|PATH|KUBECONFIG|SSH_AUTH_SOCK|(?i:(https?|all|no)_proxy))$`)
	// machineSetting is a list of what to keep, since no list of what to drop would know every cloud.
	machineSetting = regexp.MustCompile(`^(HOME|USER|LOGNAME|SHELL|PATH|LANG|LC_.*|TZ|TMPDIR|XDG_.*|LD_LIBRARY_PATH|` +
		`SSL_CERT_(FILE|DIR)|(CURL|REQUESTS)_CA_BUNDLE|GIT_SSL_CAINFO|NODE_EXTRA_CA_CERTS|(CONDA|MAMBA)(RC|_.*)|` +
		`CHECKPOINT_DISABLE|TORQ_(TOOLS_DIR|TOOL_SOURCES|SECRET_KEY|DATABASE_URL))$`)
	namesPaths = regexp.MustCompile(`(^PATH|^KUBECONFIG|_FILE|_DIR|_PATH|_BUNDLE|APPLICATION_CREDENTIALS)$`)
)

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
			kept = append(kept, name+"="+anchor(name, value))
		}
	}
	return kept
}

// Capture returns the variables named in pass and, with cloud, the shell's PATH and cloud settings.
// Those that torq owns are dropped, each with a warning.
func Capture(environ []string, cloud bool, pass []string) (variables map[string]string, warnings []string) {
	variables = map[string]string{}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if !slices.Contains(pass, name) && (!cloud || !cloudSetting.MatchString(name)) {
			continue
		}
		if err := grain.CheckVariable(name); err != nil {
			warnings = append(warnings, fmt.Sprintf("your shell's %s is dropped; %v", name, err))
		} else {
			variables[name] = anchor(name, value)
		}
	}
	return variables, warnings
}

// anchor makes the relative paths in a setting absolute, since runs work in other folders.
func anchor(name, value string) string {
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
