package shell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
)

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
