package blueprint

import (
	"maps"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
)

// Grain is one thing to deploy: a module, some commands, or a nested blueprint. [Grain.Render] gives its settings.
type Grain struct {
	Name string
	Kind string // terragrunt, terraform, opentofu, shell, provision, blueprint, or one of Torque's that torq does not run
	// DependsOn names the grains in depends-on, then those that templates refer to, each once.
	DependsOn []string
	Position  Position // of its name

	spec *grainSpec // nil when the blueprint has errors
}

// Controls says what decides whether a grain runs, and how often.
type Controls struct {
	// When and Approvals are true if the grain has that key.
	When, Approvals bool
	// PlanGate is true if auto-approve is false or a template, so that a plan may wait for approval.
	PlanGate bool
	Matrix   []string // the names in its matrix; nil if it has none
}

// Controls describes the grain as it is written, with nothing rendered. It is zero if the blueprint has errors.
func (g Grain) Controls() Controls {
	s := g.spec
	if s == nil {
		return Controls{}
	}
	automatic, _ := s.autoApprove.literal()
	c := Controls{When: s.when != nil, Approvals: len(s.approvals) > 0, PlanGate: s.autoApprove != nil && !automatic}
	if s.matrix != nil {
		c.Matrix = s.matrix.names()
	}
	return c
}

// OutputsRead returns, sorted, the names of the grain's outputs that the blueprint's templates need.
// It is empty for a grain with a matrix, where such a name may be an instance's key.
func (g Grain) OutputsRead() []string {
	if g.spec == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(g.spec.read))
}

// Locate returns where a key of the grain is written, as in Locate("spec", "inputs", "size"). A key
// may also be a name in a list. If it is not written, Locate returns false and the position of its
// nearest parent that is.
func (g Grain) Locate(keys ...string) (Position, bool) {
	at := g.Position
	if g.spec == nil {
		return at, false
	}
	n := g.spec.node
	for _, key := range keys {
		pair, found := findName(n, key)
		if !found {
			return at, false
		}
		n, at.Line, at.Column = pair.Value, pair.Key.Line, pair.Key.Column
	}
	return at, true
}

func findName(n *document.Node, name string) (document.Pair, bool) {
	for _, item := range append([]*document.Node{n}, n.Items...) {
		if item != n && item.Kind == document.Scalar && item.Text == name {
			return document.Pair{Key: item, Value: item}, true
		}
		if i := slices.IndexFunc(item.Pairs, func(pair document.Pair) bool { return pair.Key.Text == name }); i >= 0 {
			return item.Pairs[i], true
		}
	}
	return document.Pair{}, false
}
