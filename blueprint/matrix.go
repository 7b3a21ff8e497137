package blueprint

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"unicode"

	"github.com/torq-env/torq/blueprint/internal/document"
)

// MaxGrains is the most grains that an environment may have, with matrices and nested blueprints expanded.
const MaxGrains = 1000

// ErrNotKnownYet is what [Grain.Expand] returns if the scope's Grains is nil, and the answer depends on a
// grain or on an input that has no JSON.
var ErrNotKnownYet = errors.New("not known before launch")

// Expansion says whether a grain runs, and how many times.
type Expansion struct {
	// Skipped is true if the grain's when is false.
	Skipped bool
	// Instances is not nil for a grain that has a matrix and is not skipped, though it may be empty.
	Instances []Instance
	// MaxParallel is how many instances may run at once. Zero is no limit.
	MaxParallel int
}

// Instance is one combination of a matrix's values.
type Instance struct {
	// Key is the values as text, joined by commas.
	Key    string
	Values map[string]Value // for [Scope.Matrix]
	// Skipped is true if the grain's when reads .matrix, and is false for these values.
	Skipped bool
}

type matrix struct {
	axes        []axis
	maxParallel *setting[int]
}

type axis struct {
	name   string
	values *value
}

func (m *matrix) names() []string {
	names := make([]string, len(m.axes))
	for i, a := range m.axes {
		names[i] = a.name
	}
	return names
}

// matrix reads a grain's matrix and max-parallel keys.
func (p *parser) matrix(f fields) *matrix {
	n := f["matrix"]
	if n == nil {
		if limit := f["max-parallel"]; limit != nil && !f.mentions("matrix") {
			p.errorf(limit.Place, "max-parallel limits the instances of a matrix, and this grain has none")
		}
		return nil
	}
	m := &matrix{maxParallel: readSetting(p, f["max-parallel"], "max-parallel", parseCount)}
	if n.IsNull() || n.Kind == document.Map && len(n.Pairs) == 0 {
		p.errorf(n.Place, "a matrix needs a name and its values, as in {zone: [a, b]}")
	}
	for _, pair := range p.pairs(n, "matrix") {
		p.checkName(pair.Key, "matrix entry")
		m.axes = append(m.axes, p.axis(pair))
	}
	return m
}

func (p *parser) axis(pair document.Pair) axis {
	first := len(p.texts)
	a := axis{name: pair.Key.Text, values: p.value(pair.Value)}
	for _, t := range p.texts[first:] {
		t.settingName = "a matrix"
	}
	if allFixed(p.texts[first:]) {
		if _, err := matrixItems(nestedJSON(pair.Value)); err != nil {
			p.errorf(pair.Value.Place, "matrix %s: %v", a.name, err)
		}
	}
	return a
}

func parseCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return 0, fmt.Errorf("%q is not a whole number of 1 or more", text)
	}
	return count, nil
}

// checkExpandedSize counts the instances of the lists that are written out. A launch counts the rest.
func (p *parser) checkExpandedSize(b *Blueprint) {
	total := 0
	for _, g := range b.Grains {
		count := 1
		if m := g.spec.matrix; m != nil {
			for _, a := range m.axes {
				if a.values.kind == document.List {
					count = min(count*max(len(a.values.items), 1), MaxGrains+1)
				}
			}
		}
		if total += count; total > MaxGrains {
			at := document.Place{Line: g.Position.Line, Column: g.Position.Column}
			p.errorf(at, "with its matrices expanded, the blueprint is past the limit of 1,000 grains")
			return
		}
	}
}

// Expand renders the grain's when, matrix and max-parallel. Its errors are like those of [Grain.Render].
func (g Grain) Expand(scope Scope) (Expansion, error) {
	if g.spec == nil {
		return Expansion{}, fmt.Errorf("expand grain %q: %w", g.Name, errNotParsed)
	}
	scope.Matrix = nil
	r := &rendering{scope: scope.table(g.DependsOn)}
	if scope.Grains == nil {
		r.mode = beforeLaunch
	}
	expansion, known := r.expand(g.spec)
	if err := r.err(); err != nil {
		return Expansion{}, err
	} else if !known {
		return Expansion{}, ErrNotKnownYet
	}
	return expansion, nil
}

func (r *rendering) expand(s *grainSpec) (Expansion, bool) {
	eachInstance := s.when != nil && s.when.text.reads("matrix")
	// when comes first, so that it can guard a matrix that reads a skipped grain's output.
	if !eachInstance {
		if runs, known := s.when.render(r, true); !known || !runs {
			return Expansion{Skipped: true}, known
		}
	}
	if s.matrix == nil {
		return Expansion{}, true
	}
	instances, known := r.instances(s.matrix)
	for i := 0; eachInstance && known && i < len(instances); i++ {
		r.scope.Entries["matrix"] = valueTable("matrix name", "", instances[i].Values)
		var runs bool
		runs, known = s.when.render(r, true)
		instances[i].Skipped = !runs
	}
	limit, limitKnown := s.matrix.maxParallel.render(r, 0)
	return Expansion{Instances: instances, MaxParallel: limit}, known && limitKnown
}

// instances combines the axes, with the last changing fastest.
func (r *rendering) instances(m *matrix) ([]Instance, bool) {
	instances := []Instance{{Values: map[string]Value{}}}
	for i, a := range m.axes {
		items, known := r.axis(a)
		if !known {
			return nil, false
		}
		if len(instances)*len(items) > MaxGrains {
			r.failf(a.values.at, "the matrix is past the limit of 1,000 grains")
			return nil, false
		}
		combined, keys, passes := []Instance{}, map[string]bool{}, r.passesOutput(a.values)
		for _, instance := range instances {
			for _, item := range items {
				next := Instance{Key: textOf(item), Values: maps.Clone(instance.Values)}
				next.Values[a.name] = Value{JSON: item}.verbatimIf(passes)
				if i > 0 {
					next.Key = instance.Key + "," + next.Key
				}
				if keys[next.Key] {
					r.failf(a.values.at, "two combinations of the matrix have the duplicate key %q, since their values hold commas", next.Key)
					return nil, false
				}
				combined, keys[next.Key] = append(combined, next), true
			}
		}
		instances = combined
	}
	return instances, true
}

func (r *rendering) axis(a axis) ([]json.RawMessage, bool) {
	list, known := r.value(a.values)
	if !known {
		return nil, false
	}
	if list.Sensitive {
		r.failf(a.values.at, "%s", shownInClear("a matrix"))
		return nil, false
	}
	items, err := matrixItems(list.JSON)
	if err != nil {
		r.failf(a.values.at, "matrix %s: %v", a.name, err)
	}
	return items, err == nil
}

// matrixItems takes a list, or text that spells one in JSON. Null and empty text are errors, not empty lists.
func matrixItems(list json.RawMessage) ([]json.RawMessage, error) {
	text := strings.TrimSpace(textOf(list))
	var items []json.RawMessage
	if !strings.HasPrefix(text, "[") || json.Unmarshal([]byte(text), &items) != nil {
		return nil, fmt.Errorf(`%.80s is not a list; give one such as ["a", "b"], or make one with splitList or keys`, string(list))
	}
	if len(items) > MaxGrains {
		return nil, fmt.Errorf("its %d values are past the limit of 1,000 grains", len(items))
	}
	seen := map[string]bool{}
	for _, item := range items {
		switch key := textOf(item); {
		case isListOrObject(item) || isNull(item):
			return nil, fmt.Errorf("%.80s cannot be an instance's key, which is text, a number or a bool; "+
				"list names instead, and look up the rest with index", string(item))
		case key == "" || len(key) > maxName || strings.ContainsFunc(key, unicode.IsControl):
			return nil, fmt.Errorf("%.80q cannot be an instance's key, which has 1 to %d bytes and no control character", key, maxName)
		case seen[key]:
			return nil, fmt.Errorf("duplicate value %q; each value is the key of one instance", key)
		default:
			seen[key] = true
		}
	}
	return items, nil
}
