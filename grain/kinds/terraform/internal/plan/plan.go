// Package plan reads the output of `terraform show -json` into a [Review], redacts it for display, and packs a saved
// plan with its files into a [Bundle], which waits at the gate and may be applied by another agent.
package plan

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/torq-env/torq/grain"
)

// byHarm orders a plan's summary, with the most harmful action first.
var byHarm = []string{"destroy", "replace", "forget", "import", "update", "create", "move", "output"}

// Review is what a plan would do.
type Review struct {
	Changes grain.Changes
	// Imports are the addresses that it would import, and Existing those that the state already has.
	Imports, Existing []string
	// Forgets are the addresses that it takes out of the state, and leaves standing.
	Forgets []string
	// Outputs names all that the module declares.
	Outputs []string
	// Variables holds the value of each variable, in clear.
	Variables map[string]json.RawMessage
	// Secrets are the values of sensitive variables and outputs.
	Secrets []json.RawMessage
	// Providers has a text for each provider's block, which changes with its settings.
	Providers map[string]string

	// found has the type and id of each resource that the refresh found, by its address.
	found map[string]string
	// texts has every string that it would give a resource or an output.
	texts map[string]bool
}

type sensitivity struct {
	Sensitive bool `json:"sensitive"`
}

// document has its own types for values, since terraform-json's would round large numbers.
type document struct {
	FormatVersion string `json:"format_version"`
	Variables     map[string]struct {
		Value json.RawMessage `json:"value"`
	} `json:"variables"`
	ResourceChanges []*tfjson.ResourceChange `json:"resource_changes"`
	OutputChanges   map[string]struct {
		Actions tfjson.Actions  `json:"actions"`
		After   json.RawMessage `json:"after"`
	} `json:"output_changes"`
	PriorState struct {
		Values struct {
			Root priorModule `json:"root_module"`
		} `json:"values"`
	} `json:"prior_state"`
	Configuration struct {
		Providers map[string]providerBlock `json:"provider_config"`
		Root      struct {
			Outputs   map[string]sensitivity `json:"outputs"`
			Variables map[string]sensitivity `json:"variables"`
		} `json:"root_module"`
	} `json:"configuration"`
}

// Read parses the output of `terraform show -json`.
func Read(text []byte) (Review, error) {
	var doc document
	if err := json.Unmarshal(text, &doc); err != nil || doc.FormatVersion == "" {
		// The decoder's error may quote a secret.
		return Review{}, errors.New("what `show -json` printed is not a plan")
	}
	declared := doc.Configuration.Root
	review := Review{Outputs: slices.Sorted(maps.Keys(declared.Outputs)), Variables: map[string]json.RawMessage{}, found: map[string]string{}, texts: map[string]bool{}}
	review.addFound(doc.PriorState.Values.Root)
	for name, variable := range doc.Variables {
		review.Variables[name] = variable.Value
		if declared.Variables[name].Sensitive {
			review.Secrets = append(review.Secrets, variable.Value)
		}
	}
	review.Providers = providerSettings(doc.Configuration.Providers, review.Variables)
	for name, output := range doc.OutputChanges {
		review.texts[grain.Value{JSON: output.After}.Text()] = true
		if !output.Actions.NoOp() {
			review.Changes = append(review.Changes, grain.Change{Action: "output", Address: name})
		}
		if declared.Outputs[name].Sensitive && output.After != nil {
			review.Secrets = append(review.Secrets, output.After)
		}
	}
	for _, resource := range doc.ResourceChanges {
		if resource.Mode == tfjson.ManagedResourceMode && resource.Change != nil {
			review.addResource(resource)
		}
	}
	slices.SortFunc(review.Changes, func(a, b grain.Change) int {
		return cmp.Or(slices.Index(byHarm, a.Action)-slices.Index(byHarm, b.Action), strings.Compare(a.Address, b.Address))
	})
	return review, nil
}

func (r *Review) addResource(resource *tfjson.ResourceChange) {
	add := func(action string) {
		r.Changes = append(r.Changes, grain.Change{Action: action, Address: resource.Address})
	}
	if resource.Change.Importing != nil {
		r.Imports = append(r.Imports, resource.Address)
		add("import")
	} else if resource.Change.Before != nil {
		r.Existing = append(r.Existing, resource.Address)
	}
	r.addTexts(resource.Change.After)
	if resource.Change.Before != nil && resource.PreviousAddress != "" {
		r.found[resource.PreviousAddress] = ""
	}
	if slices.Contains(resource.Change.Actions, tfjson.ActionForget) {
		r.Forgets = append(r.Forgets, resource.Address)
	}
	switch actions := resource.Change.Actions; {
	case len(actions) > 1:
		add("replace")
	case actions.Delete():
		add("destroy")
	case actions.NoOp() && resource.PreviousAddress != "":
		add("move")
	case len(actions) == 1 && !actions.NoOp():
		add(string(actions[0]))
	}
}

// Text cuts what `terraform plan` printed down to the plan: no refresh before it, no advice after it.
func Text(printed string) string {
	for _, opening := range []string{"Note: Objects have changed", "used the selected providers", "will perform the following", "Changes to Outputs:", "No changes."} {
		if at := strings.Index(printed, opening); at >= 0 {
			printed = printed[strings.LastIndex(printed[:at], "\n")+1:]
			break
		}
	}
	if at := strings.LastIndex(printed, "\nSaved the plan to:"); at >= 0 {
		printed = printed[:at]
	}
	return strings.TrimRight(printed, "─\n ") + "\n"
}

// UsesContent reports whether the plan sets any value to this content, its base64, or one of its checksums.
func (r Review) UsesContent(content []byte) bool {
	md5Sum, sha1Sum, sha256Sum, sha512Sum := md5.Sum(content), sha1.Sum(content), sha256.Sum256(content), sha512.Sum512(content)
	forms := []string{string(content), base64.StdEncoding.EncodeToString(content)}
	for _, sum := range [][]byte{md5Sum[:], sha1Sum[:], sha256Sum[:], sha512Sum[:]} {
		forms = append(forms, hex.EncodeToString(sum), base64.StdEncoding.EncodeToString(sum))
	}
	return slices.ContainsFunc(forms, func(form string) bool { return r.texts[form] })
}

// addTexts notes the strings in a value that terraform-json has decoded.
func (r *Review) addTexts(value any) {
	switch value := value.(type) {
	case string:
		r.texts[value] = true
	case []any:
		for _, item := range value {
			r.addTexts(item)
		}
	case map[string]any:
		for _, member := range value {
			r.addTexts(member)
		}
	}
}

type providerBlock struct {
	// Module is empty for a block of the root module.
	Module      string                     `json:"module_address"`
	Expressions map[string]json.RawMessage `json:"expressions"`
}

var reference = regexp.MustCompile(`"(var|local)\.([\w-]+)`)

// OnlyLabels is true of a provider's setting that cannot choose an account.
func OnlyLabels(setting string) bool { return setting == "default_tags" || setting == "default_labels" }

// providerSettings returns a text for each provider block, with the values of the variables that it reads. A plan does
// not say which those are for a local value or in a child module, so there all of them count.
func providerSettings(blocks map[string]providerBlock, variables map[string]json.RawMessage) map[string]string {
	settings := map[string]string{}
	for name, block := range blocks {
		maps.DeleteFunc(block.Expressions, func(setting string, _ json.RawMessage) bool { return OnlyLabels(setting) })
		if len(block.Expressions) == 0 {
			continue
		}
		expressions, _ := json.Marshal(block.Expressions)
		read := map[string]json.RawMessage{}
		for _, match := range reference.FindAllSubmatch(expressions, -1) {
			if variable := string(match[2]); string(match[1]) == "var" && block.Module == "" {
				read[variable] = variables[variable]
			} else {
				maps.Copy(read, variables)
			}
		}
		values, _ := json.Marshal(read)
		settings[name] = string(expressions) + string(values)
	}
	return settings
}
