package grain

import (
	"fmt"
	"regexp"
	"strings"
)

// reservedVariables would move a run's files or state, or change its commands, behind torq's back.
var reservedVariables = []struct {
	name *regexp.Regexp
	mend string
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
			return fmt.Errorf("torq owns %s: %s", name, reserved.mend)
		}
	}
	return nil
}
