package plan

import (
	"encoding/json"

	"github.com/torq-env/torq/grain"
)

// priorModule is a module of the state as the refresh left it.
type priorModule struct {
	Address   string `json:"address"`
	Resources []struct {
		Mode   string          `json:"mode"`
		Type   string          `json:"type"`
		Name   string          `json:"name"`
		Index  json.RawMessage `json:"index"`
		Values struct {
			ID json.RawMessage `json:"id"`
		} `json:"values"`
	} `json:"resources"`
	Children []priorModule `json:"child_modules"`
}

func (r *Review) addFound(module priorModule) {
	for _, resource := range module.Resources {
		if resource.Mode == "managed" {
			r.found[grain.Address(module.Address, resource.Type, resource.Name, resource.Index)] = true
			r.found[resource.Type+" "+grain.Value{JSON: resource.Values.ID}.Text()] = true
		}
	}
	for _, child := range module.Children {
		r.addFound(child)
	}
}

// Found reports whether the refresh found a resource of the state that was planned from. One that has moved is known by its id,
// since a plan to destroy does not tell of moves.
func (r Review) Found(resource grain.Resource) bool {
	return r.found[resource.Address] || resource.ID != "" && r.found[resource.Type+" "+resource.ID]
}
