package plan

import (
	"encoding/json"
	"maps"
	"regexp"
)

type providerBlock struct {
	// Module is empty for a block of the root module.
	Module      string                     `json:"module_address"`
	Expressions map[string]json.RawMessage `json:"expressions"`
}

var reference = regexp.MustCompile(`"(var|local)\.([\w-]+)`)

// providerSettings spells each block with the values of the variables that it reads. A plan does not tell which those are for
// a local value or in a child module, so there all of them count.
func providerSettings(blocks map[string]providerBlock, variables map[string]json.RawMessage) map[string]string {
	settings := map[string]string{}
	for name, block := range blocks {
		delete(block.Expressions, "default_tags")
		delete(block.Expressions, "default_labels")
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
