// Package plandiff turns Terraform's JSON plan into each resource's values before and after, and divides the
// text of any other plan among its resources.
//
// The plan's summary says what changes and in which order, so the two always agree. Values are walked side
// by side with Terraform's marks, which have their shape, down to a row for each leaf.
package plandiff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/torq-env/torq/engine/gates"
)

// Resource is a resource or an output that a plan changes.
type Resource struct {
	Action, Address string
	// Why is Terraform's reason for the action, if it gives one.
	Why  string
	Rows []Row
	// Text stands in for Rows in a plan that is not Terraform's.
	Text Text
}

// Row is one attribute.
type Row struct {
	Path          string
	Before, After Value
	// Forces is true if its change is why the resource is replaced.
	Changed, Forces bool
}

// Value is one side of a row. The zero value is none.
type Value struct {
	Text               string
	Sensitive, Unknown bool
}

type change struct {
	Before          any     `json:"before"`
	After           any     `json:"after"`
	Unknown         any     `json:"after_unknown"`
	BeforeSensitive any     `json:"before_sensitive"`
	AfterSensitive  any     `json:"after_sensitive"`
	ReplacePaths    [][]any `json:"replace_paths"`
}

type resourceChange struct {
	Address  string `json:"address"`
	Previous string `json:"previous_address"`
	Deposed  string `json:"deposed"`
	Reason   string `json:"action_reason"`
	Change   struct {
		change
		Actions []string `json:"actions"`
	} `json:"change"`
}

var reasons = map[string]string{
	"replace_because_tainted":           "it is tainted",
	"replace_by_request":                "a replacement was asked for",
	"replace_by_triggers":               "its replace_triggered_by has changed",
	"delete_because_no_resource_config": "it is no longer in the configuration",
	"delete_because_no_module":          "its module is no longer in the configuration",
	"delete_because_wrong_repetition":   "its count or for_each has come or gone",
	"delete_because_count_index":        "its index is beyond the count",
	"delete_because_each_key":           "its key is no longer in for_each",
}

// Read returns the changes of a plan's summary, in its order, each with its values.
func Read(plan gates.Plan) ([]Resource, error) {
	if len(plan.Units) > 0 {
		return readUnits(plan.Units)
	}
	var doc struct {
		Resources []resourceChange  `json:"resource_changes"`
		Outputs   map[string]change `json:"output_changes"`
	}
	decoder := json.NewDecoder(bytes.NewReader(plan.JSON))
	decoder.UseNumber()
	if err := decoder.Decode(&doc); err != nil {
		return nil, fmt.Errorf("read the JSON plan: %w", err)
	}
	// A deposed object shares its address with the one that took its place.
	byAddress := map[string][]resourceChange{}
	for _, resource := range doc.Resources {
		byAddress[resource.Address] = append(byAddress[resource.Address], resource)
	}
	resources := make([]Resource, len(plan.Changes))
	for i, line := range plan.Changes {
		resources[i] = Resource{Action: line.Action, Address: line.Address}
		if line.Action == "output" {
			resources[i].Rows = doc.Outputs[line.Address].rows("value")
			continue
		}
		for at, found := range byAddress[line.Address] {
			if found.destroys() == (line.Action == "destroy") {
				resources[i].Why, resources[i].Rows = found.why(), found.Change.rows("")
				if found.destroys() {
					byAddress[line.Address] = slices.Delete(byAddress[line.Address], at, at+1)
				}
				break
			}
		}
	}
	return resources, nil
}

var byHarm = []string{"destroy", "replace", "forget", "import", "update", "create", "move", "output"}

// readUnits makes one list of a wave's plans, so that no deletion hides behind another unit's additions.
func readUnits(units []gates.UnitPlan) (all []Resource, err error) {
	for _, unit := range units {
		resources, err := Read(unit.Plan)
		if err != nil {
			return nil, fmt.Errorf("unit %s: %w", unit.Name, err)
		}
		for _, resource := range resources {
			resource.Address = unit.Name + ": " + resource.Address
			all = append(all, resource)
		}
	}
	slices.SortStableFunc(all, func(a, b Resource) int { return slices.Index(byHarm, a.Action) - slices.Index(byHarm, b.Action) })
	return all, nil
}

func (r resourceChange) destroys() bool { return slices.Equal(r.Change.Actions, []string{"delete"}) }

func (r resourceChange) why() string {
	switch {
	case r.Deposed != "":
		return "it is left over from a replacement that failed"
	case r.Previous != "" && reasons[r.Reason] == "":
		return "it has moved from " + r.Previous
	}
	return reasons[r.Reason]
}
