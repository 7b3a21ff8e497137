package driver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/cloudformation"
	"github.com/torq-env/torq/grain/mask"
)

// review is a plan as people read it.
type review struct {
	entries    []entry
	parameters []string
	// details is the plan's JSON, with the names of CloudFormation's API.
	details struct {
		StackID     string                     `json:"StackId,omitempty"`
		ChangeSetID string                     `json:"ChangeSetId,omitempty"`
		Changes     []types.ResourceChange     `json:",omitempty"`
		Drifts      []types.StackResourceDrift `json:",omitempty"`
	}
}

type entry struct {
	grain.Change
	lines []string
}

// actions go from the most harmful to the least, each with its sign.
var actions, signs = []string{"destroy", "replace", "forget", "import", "update", "create"}, []string{"-", "-/+", ".", "<=", "~", "+"}

func (r *review) add(action, address string, lines ...string) {
	r.entries = append(r.entries, entry{grain.Change{Action: action, Address: address}, lines})
}

func (r *review) addResource(c types.ResourceChange) {
	action, lines := "update", propertyLines(c.Details)
	switch {
	case c.Action == types.ChangeActionAdd:
		action, lines = "create", newProperties(c.AfterContext)
	case c.Action == types.ChangeActionImport:
		action = "import"
	case c.Action == types.ChangeActionRemove && c.PolicyAction == types.PolicyActionRetain:
		action = "forget"
	case c.Action == types.ChangeActionRemove:
		action = "destroy"
	case c.Action == types.ChangeActionDynamic:
		lines = append(lines, "CloudFormation cannot tell yet what happens to it")
	case c.Action == types.ChangeActionSyncWithActual:
		lines = append(lines, "it has these values already, so only the stack's record of it changes")
	case c.Replacement == types.ReplacementTrue:
		action = "replace"
	case c.Replacement == types.ReplacementConditional:
		action, lines = "replace", append(lines, "whether it is replaced or only updated is known once it is applied")
	}
	if aws.ToString(c.ResourceType) == cloudformation.StackType && c.ChangeSetId == nil {
		switch action {
		case "update":
			lines = append(lines, "what changes inside it is not shown: any of its resources may be replaced or destroyed")
		case "create":
			lines = append(lines, "what it holds is not shown")
		}
	}
	switch c.PolicyAction {
	case types.PolicyActionRetain, types.PolicyActionReplaceAndRetain:
		lines = append(lines, "the present one is retained, outside the stack")
	case types.PolicyActionSnapshot, types.PolicyActionReplaceAndSnapshot:
		lines = append(lines, "a snapshot of the present one is kept")
	}
	if id := aws.ToString(c.PhysicalResourceId); id != "" {
		lines = append([]string{"id: " + id}, lines...)
	}
	r.add(action, address(aws.ToString(c.LogicalResourceId), aws.ToString(c.ResourceType)), lines...)
}

// propertyLines has a line for each property that changes. The details with values come first, and so win.
func propertyLines(details []types.ResourceChangeDetail) (lines []string) {
	seen := map[string]bool{}
	for _, detail := range details {
		target := cmp.Or(detail.Target, &types.ResourceTargetDefinition{})
		property := cmp.Or(aws.ToString(target.Name), string(target.Attribute))
		line := cmp.Or(strings.TrimPrefix(aws.ToString(target.Path), "/Properties/"), property)
		if line == "" || seen[line] {
			continue
		}
		seen[line], seen[property] = true, true
		if target.BeforeValue != nil || target.AfterValue != nil {
			line += ": " + valueText(target.BeforeValue) + " -> " + valueText(target.AfterValue)
		} else if detail.CausingEntity != nil {
			line += ": follows " + *detail.CausingEntity
		}
		switch target.RequiresRecreation {
		case types.RequiresRecreationAlways:
			line += " (forces replacement)"
		case types.RequiresRecreationConditionally:
			line += " (may force replacement)"
		}
		lines = append(lines, line)
	}
	return lines
}

func valueText(value *string) string {
	if value == nil {
		return "(none)"
	}
	return cmp.Or(strings.ReplaceAll(*value, "{{changeSet:KNOWN_AFTER_APPLY}}", "(known after apply)"), `""`)
}

// newProperties has a line for each property of a resource that is to be made.
func newProperties(context *string) (lines []string) {
	var resource struct{ Properties map[string]json.RawMessage }
	_ = json.Unmarshal([]byte(aws.ToString(context)), &resource) // CloudFormation need not give them
	for _, name := range slices.Sorted(maps.Keys(resource.Properties)) {
		var compact bytes.Buffer
		_ = json.Compact(&compact, resource.Properties[name])
		lines = append(lines, name+": "+valueText(new(grain.Value{JSON: compact.Bytes()}.Text())))
	}
	return lines
}

// describeValues has a line for each parameter that the stack lacks, or has with another value.
func (t template) describeValues(s stack) (lines []string) {
	find := func(values []types.Parameter, name string) *string {
		if at := slices.IndexFunc(values, func(p types.Parameter) bool { return aws.ToString(p.ParameterKey) == name }); at >= 0 {
			return values[at].ParameterValue
		}
		return nil
	}
	for _, p := range t.Parameters {
		old, next := find(s.Parameters, p.Name), cmp.Or(find(t.values, p.Name), p.Default)
		switch {
		case p.NoEcho || slices.Contains(t.exposed, p.Name):
			// The mask may know neither the old value nor a short one.
			lines = append(lines, p.Name+": "+mask.Hidden)
		case old == nil:
			lines = append(lines, p.Name+": "+valueText(next))
		case *old != aws.ToString(next):
			lines = append(lines, p.Name+": "+valueText(old)+" -> "+valueText(next))
		}
	}
	return lines
}

// text writes the plan. Each value is masked before it is indented, since that would break up a secret of several lines.
func (r *review) text(heading string, hide func(string) string) string {
	var text strings.Builder
	write := func(title string, lines []string) {
		fmt.Fprintf(&text, "\n%s\n", title)
		for _, line := range lines {
			fmt.Fprintf(&text, "      %s\n", strings.ReplaceAll(hide(line), "\n", "\n        "))
		}
	}
	text.WriteString(heading + "\n")
	if len(r.parameters) > 0 {
		write("    Parameters", r.parameters)
	}
	for _, e := range r.entries {
		write(fmt.Sprintf("%3s %s %s", signs[slices.Index(actions, e.Action)], e.Action, e.Address), e.lines)
	}
	return text.String()
}

// seal turns a review into a plan for this work, and logs it.
func (d *driver) seal(r review, todo work, heading string) (plan kind.Plan, err error) {
	slices.SortStableFunc(r.entries, func(a, b entry) int { return slices.Index(actions, a.Action) - slices.Index(actions, b.Action) })
	for _, e := range r.entries {
		plan.Changes = append(plan.Changes, e.Change)
	}
	plan.Text, plan.NoChanges = r.text(heading, d.Mask.Hide), len(r.entries) == 0
	_, _ = fmt.Fprintln(d.Stdout, plan.Text)
	r.details.StackID, r.details.ChangeSetID = todo.Stack, todo.ChangeSet
	if plan.JSON, err = json.Marshal(r.details); err == nil {
		err = kind.Seal(&plan, d.ID, todo)
	}
	return plan, err
}
