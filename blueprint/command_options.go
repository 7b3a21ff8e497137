package blueprint

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
)

// commandOption is one word of command-options.
type commandOption struct {
	command string
	word    *text
}

var (
	optionName = regexp.MustCompile(`^--?([a-z][a-z0-9-]*)(=|$)`)

	// refusedOptions would defeat the saved plan, or move the state.
	refusedOptions = []struct{ names, why string }{
		{"state state-out backup migrate-state force-copy backend", "it would put the state where torq does not look"},
		{"backend-config", "use the grain's backend-config key"},
		{"chdir from-module", "use the grain's source key"},
		{"out json detailed-exitcode generate-config-out help h version", "torq saves and reads the plan itself"},
		{"auto-approve", "torq applies the saved plan; use the grain's auto-approve key"},
		{"destroy refresh-only", "torq chooses the kind of plan; see `torq env end` and `torq env drift`"},
	}
	// applyOptions are all that the apply of a saved plan takes.
	applyOptions     = strings.Fields("parallelism lock lock-timeout compact-warnings no-color input")
	narrowingOptions = strings.Fields("target target-file exclude exclude-file replace")
	// valuedOptions would take the next argument, which is torq's, for their value.
	valuedOptions = append(strings.Fields("var var-file parallelism lock-timeout lockfile plugin-dir test-directory"), narrowingOptions...)
)

// CheckDestroyOption refuses an option that a teardown cannot be given, as command-options.destroy does.
func CheckDestroyOption(word string) error { return checkOption("destroy", word) }

// checkOption names the option but never shows its value, which may be a secret.
func checkOption(command, word string) error {
	match := optionName.FindStringSubmatch(word)
	if match == nil {
		return errors.New("each item must be one option, written as -name or -name=value")
	}
	name := match[1]
	for _, refused := range refusedOptions {
		if slices.Contains(strings.Fields(refused.names), name) {
			return fmt.Errorf("-%s is refused: %s", name, refused.why)
		}
	}
	switch {
	case command == "apply" && !slices.Contains(applyOptions, name):
		return fmt.Errorf("-%s is refused: apply takes the saved plan as it is, so put it under plan", name)
	case command == "destroy" && slices.Contains(narrowingOptions, name):
		return fmt.Errorf("-%s is refused: teardown destroys all that the grain made", name)
	case match[2] == "" && slices.Contains(valuedOptions, name):
		return fmt.Errorf("write -%s=VALUE, as one item", name)
	}
	return nil
}

func (p *parser) commandOptions(n *document.Node) []commandOption {
	var options []commandOption
	f := p.fields(n, optionsSection)
	for _, k := range optionsSection.keys {
		for _, word := range p.arguments(f[k.name], "command-options."+k.name) {
			if fixed, ok := word.fixed(); ok && fixed != "" && len(word.Braces()) == 0 {
				if err := checkOption(k.name, fixed); err != nil {
					p.errorf(word.node.Place, "command-options.%s: %v", k.name, err)
				}
			}
			options = append(options, commandOption{k.name, word})
		}
	}
	return options
}

// commandOptions leaves out an empty word, so that a template can give no option.
func (r *rendering) commandOptions(options []commandOption) map[string][]Value {
	var rendered map[string][]Value
	for _, option := range options {
		word, known := r.text(option.word)
		if !known || word.Text() == "" {
			continue
		}
		if err := checkOption(option.command, word.Text()); err != nil {
			r.failf(option.word.position(), "command-options.%s: %v", option.command, err)
		}
		if rendered == nil {
			rendered = map[string][]Value{}
		}
		rendered[option.command] = append(rendered[option.command], r.forProcess(word, option.word.position()))
	}
	return rendered
}
