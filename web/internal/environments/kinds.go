package environments

import (
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds"
)

func hasCommands(name string) bool {
	_, has := kinds.Key(name, "activities")
	return has
}

// kindsWithoutDrift begins a sentence.
func kindsWithoutDrift() string {
	names := strings.Join(kinds.Lacking(grain.DetectsDrift), " and ")
	return strings.ToUpper(names[:1]) + names[1:]
}
