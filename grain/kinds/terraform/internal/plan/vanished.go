package plan

import (
	"encoding/json"
	"maps"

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
			address := grain.Address(module.Address, resource.Type, resource.Name, resource.Index)
			r.found[address] = resource.Type + " " + grain.Value{JSON: resource.Values.ID}.Text()
		}
	}
	for _, child := range module.Children {
		r.addFound(child)
	}
}

// Refreshed splits a state's resources into those that the plan's refresh found, and the rest. A moved resource is
// recognised by its id at a new address, since a destroy plan does not list moves.
func (r Review) Refreshed(held []grain.Resource) (found, vanished []grain.Resource) {
	arrivals, moved := maps.Clone(r.found), map[string]bool{}
	for _, resource := range held {
		delete(arrivals, resource.Address)
	}
	for _, identity := range arrivals {
		moved[identity] = true
	}
	for _, resource := range held {
		if _, stays := r.found[resource.Address]; stays || resource.ID != "" && moved[resource.Type+" "+resource.ID] {
			found = append(found, resource)
		} else {
			vanished = append(vanished, resource)
		}
	}
	return found, vanished
}
