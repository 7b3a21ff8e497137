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
	"regexp"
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

var (
	// notForwarded is torq's own variables, and those that are true only of this process at this moment.
	notForwarded = anyOf(
		`(?i:TORQ_).*`,
		// The shell's own state. Its functions, options and start-up file would change what scripts do.
		`_|PWD|OLDPWD|SHLVL|PS[0-4]|PROMPT_COMMAND|BASH_FUNC_.*|BASH_ENV|BASH_XTRACEFD|BASHOPTS|SHELLOPTS`,
		// A run has no terminal.
		`TERM|TERM_.*|COLORTERM|COLUMNS|LINES|GPG_TTY|SSH_(TTY|CLIENT|CONNECTION)|TMUX|TMUX_PANE|STY|WINDOWID|XDG_SESSION_ID`,
		// The folder of a CI job, or of nix-shell, is gone by the teardown.
		`TMPDIR|TMP|TEMP|TEMPDIR`,
		// What make and systemd tell the one process that they started.
		`MAKEFLAGS|MFLAGS|MAKELEVEL|LISTEN_(FDS|FDNAMES|PID)|NOTIFY_SOCKET`,
		// In a git hook, these would point a run's git at the user's own repository.
		`GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH)`,
		`GIT_(CONFIG|NAMESPACE|(INTERNAL_SUPER_)?PREFIX|GRAFT_FILE|SHALLOW_FILE|NO_REPLACE_OBJECTS|REPLACE_REF_BASE)`,
	)
	// machineSetting is an allowlist, since no denylist could know every cloud.
	machineSetting = anyOf(
		`HOME|USER|LOGNAME|SHELL|PATH|LANG|LC_.*|TZ|TMPDIR|XDG_.*|LD_LIBRARY_PATH`,
		`SSL_CERT_(FILE|DIR)|(CURL|REQUESTS)_CA_BUNDLE|GIT_SSL_CAINFO|NODE_EXTRA_CA_CERTS|(CONDA|MAMBA)(RC|_.*)`,
		`CHECKPOINT_DISABLE|TORQ_(TOOLS_DIR|TOOL_SOURCES|SECRET_KEY|DATABASE_URL)`,
	)
	// cloudSetting is what the best-known backends and providers read.
	cloudSetting = anyOf(
		`(AWS|ARM|AZURE|GOOGLE|CLOUDSDK|KUBE|HELM|PG|CONSUL|VAULT|SOPS|TF|TFE|TG|TERRAGRUNT)_.*`,
		`KUBECONFIG|PG(HOST|PORT|USER|DATABASE|SERVICE)|GIT_SSH(_COMMAND)?|SSH_AUTH_SOCK|(?i:(https?|all|no)_proxy)`,
	)
	namesAccount = regexp.MustCompile(`TOKEN|SECRET|PASSW|CREDENTIAL|(API|ACCESS)_?KEY|ACCOUNT|TENANT|REGION`)
	namesPaths   = regexp.MustCompile(`(^PATH|^KUBECONFIG|_FILE|_DIR|_PATHS?|_BUNDLE|_CACERT|_CAINFO|_CA_CERTS|APPLICATION_CREDENTIALS)$`)
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(patterns, "|") + `)$`)
}

// IsForwarded reports whether a launch sends a variable that --pass-env does not name.
func IsForwarded(name string) bool {
	return name == grain.ProviderHostSwitch || !notForwarded.MatchString(name)
}

// AccountNames returns, in order, the names that seem to choose or open an account. A warning names only
// those, since any two shells differ in many others.
func AccountNames(names []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool {
		return !cloudSetting.MatchString(name) && !namesAccount.MatchString(name)
	})
}
