package grain

import (
	"fmt"
	"regexp"
	"strings"
)

// ProviderHostSwitch is the variable that, set to off, has Terraform start its own providers.
const ProviderHostSwitch = "TORQ_PROVIDER_HOST"

// reservedVariables would move a run's files or state, or change its commands, behind torq's back.
var reservedVariables = []struct {
	name   *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`^TF_DATA_DIR$`), "each run has a data folder of its own, so leave it out"},
	{regexp.MustCompile(`^TF_WORKSPACE$`), "use the grain's `workspace` key"},
	{regexp.MustCompile(`^TF_CLI_ARGS`), "use the grain's `command-options` key"},
	{regexp.MustCompile(`^(TG|TERRAGRUNT)_TF_?PATH$`), "use the grain's `engine` and `tf-version` keys"},
	{regexp.MustCompile(`^(TG|TERRAGRUNT)_(SOURCE(_MAP|_UPDATE)?|CONFIG|WORKING_DIR|ALL|GRAPH)$`), "use the grain's `source` key"},
	{regexp.MustCompile(`^(TG|TERRAGRUNT)_DOWNLOAD(_DIR)?$`), "each run has a download folder of its own, so leave it out"},
	{regexp.MustCompile(`^(TG|TERRAGRUNT)_(NO_)?AUTO_INIT$`), "every run inits, so leave it out"},
	{regexp.MustCompile(`^(TG|TERRAGRUNT)_.*FETCH.*OUTPUT_FROM_STATE$`), "use the grain's `depends-on` key"},
	{regexp.MustCompile(`^TORQ_(TOKEN|SECRET_KEY|DATABASE_URL)$`), "no run sees torq's own credentials, so choose another name"},
}

// CheckVariable refuses an environment variable that a run may not be given, and says what to use instead.
func CheckVariable(name string) error {
	if name == "" || strings.ContainsAny(name, "=\x00") {
		return fmt.Errorf("%q cannot be the name of an environment variable", name)
	}
	for _, reserved := range reservedVariables {
		if reserved.name.MatchString(name) {
			return fmt.Errorf("torq owns %s: %s", name, reserved.advice)
		}
	}
	return nil
}

var (
	secretName = regexp.MustCompile(`(?i)SECRET|TOKEN|PASSW|PASSPHRASE|CREDENTIALS$|APIKEY|CONN_STR|_(KEY|KEY_DATA|PASS|PWD|PAT|AUTH|DSN)$|^GIT_CONFIG_(KEY_|VALUE_|PARAMETERS)`)
	// placeName marks a variable that only says where a secret is, or counts something.
	placeName = regexp.MustCompile(`(?i)_(FILE|PATH|DIR|URL|URI|NAME|ID)$|APPLICATION_CREDENTIALS$|MAX_TOKENS$`)
	// urlPassword finds the password in a proxy's or a database's address.
	urlPassword = regexp.MustCompile(`^[\w+.-]+://[^/@:\s]*:([^/\s]+)@`)
)

// SecretVariables lists the secrets among environment variables. It goes by their names, since a shell does not say which values
// are sensitive.
func SecretVariables(variables map[string]string) (secrets []string) {
	for name, value := range variables {
		if secretName.MatchString(name) && (!placeName.MatchString(name) || strings.HasSuffix(name, "SECRET_ID")) && value != "true" && value != "false" {
			secrets = append(secrets, value)
		}
		if password := URLPassword(value); password != "" {
			secrets = append(secrets, password)
		}
	}
	return secrets
}

// URLPassword returns the password in a text that is a URL with one, or else "".
func URLPassword(text string) string {
	if match := urlPassword.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

var incidentalName = regexp.MustCompile(`^(` + strings.Join([]string{
	`_|PWD|OLDPWD|SHLVL|PATH|TMPDIR|HOSTNAME|LANG|LC_.*|TZ|NO_COLOR|TORQ_.*|TF_LOG.*`,
	`TERM.*|COLORTERM|COLUMNS|LINES|TMUX.*|STY|WINDOWID|DISPLAY|GPG_TTY|(ITERM|KITTY|VSCODE|GNOME_TERMINAL|DBUS|XDG_SESSION)_.*`,
	`SSH_(AUTH_SOCK|AGENT_PID|CLIENT|CONNECTION|TTY)`,
	`INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|MANAGERPID|NOTIFY_SOCKET|MEMORY_PRESSURE_.*`,
	`AWS_ROLE_SESSION_NAME|AWS_WEB_IDENTITY_TOKEN_FILE`,
}, "|") + `)$`)

// Incidental reports whether a variable differs between terminals or runs, and does not affect what is deployed.
func Incidental(name string) bool { return incidentalName.MatchString(name) }
