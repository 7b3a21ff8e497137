package blueprint

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/suggest"
)

var (
	grainKinds       = []string{"terragrunt", "terraform", "opentofu", "shell", "blueprint"}
	unsupportedKinds = strings.Fields("helm kubernetes ansible cloudformation aws-cdk argocd arm cloudshell")
)

// grainSpec is a grain before rendering.
type grainSpec struct {
	dependsOn []edge
	texts     []*text // all its templates

	source                                           *source
	engine, tfVersion, tgVersion, agent, state, mode *setting[string]
	autoApprove                                      *setting[bool]
	timeout                                          *setting[time.Duration]
	inputs                                           []grainInput
	variables                                        []variable
	outputs                                          []string
	hooks                                            []hook
	directories                                      []namedSource

	when      *setting[bool]
	matrix    *matrix
	approvals []approval
	shell     *shellSpec
}

type grainInput struct {
	name  string
	value *value
}

type variable struct {
	name  *setting[string]
	value *value
}

type hook struct {
	name      string
	source    *source
	arguments []*text
}

func (p *parser) grain(pair document.Pair) Grain {
	s := &grainSpec{}
	g := Grain{Name: pair.Key.Text, Position: p.position(pair.Key.Place), spec: s}
	if strings.ContainsAny(g.Name, `/\[],`) || g.Name == "." || g.Name == ".." {
		p.errorf(pair.Key.Place, `a grain's name cannot be "." or "..", or hold a slash, a square bracket or a comma`)
	}
	what := fmt.Sprintf("grain %q", g.Name)
	first := len(p.texts)
	f := p.fields(pair.Value, grainSection)
	s.matrix = p.matrix(f)
	afterMatrix := len(p.texts)
	s.when = readSetting(p, f["when"], "when", parseBool)
	s.approvals = slices.Concat(p.approvals(f["approvals"], "approvals"), p.approvals(f["condition"], "condition"))
	s.dependsOn = p.dependsOn(f["depends-on"])
	s.timeout = readSetting(p, f["timeout"], "timeout", ParseDuration)
	s.tgVersion = readSetting(p, f["tg-version"], "tg-version", parseVersion)

	if kind := p.require(f, "kind", pair.Key, what); p.is(kind, document.Scalar, "kind") {
		g.Kind = kind.Text
		if slices.Contains(unsupportedKinds, g.Kind) {
			p.errorf(kind.Place, "%s grains of kind %q", notSupported, g.Kind)
			return g // its spec has other keys
		}
		if !slices.Contains(grainKinds, g.Kind) {
			p.errorf(kind.Place, "unknown kind %q%s", g.Kind, suggest.HintOrList(g.Kind, grainKinds))
		}
	}
	spec := p.fields(f["spec"], specSection)
	if g.Kind == "shell" {
		p.require(f, "spec", pair.Key, what)
		s.shell = p.shell(spec, pair.Key)
	} else if f["spec"] != nil && !f.mentions("source") {
		p.require(spec, "source", pair.Key, "the spec of "+what)
	} else if !f.mentions("source") {
		p.require(f, "spec", pair.Key, what)
	}
	p.spec(s, spec)
	s.tfVersion = p.tfVersion(f["tf-version"], spec["version"], spec["tf-version"])
	if g.Kind == "terraform" || g.Kind == "opentofu" {
		if n := f["tg-version"]; n != nil {
			p.errorf(n.Place, "tg-version is only for grains of kind terragrunt")
		}
		if n := spec["engine"]; n != nil && n.Text != g.Kind {
			p.errorf(n.Place, "engine is only for grains of kind terragrunt; this one runs %s", g.Kind)
		}
	}
	for _, t := range p.texts[afterMatrix:] {
		t.matrix = s.matrix
	}
	s.texts = slices.Clip(p.texts[first:])
	return g
}

func (p *parser) spec(s *grainSpec, f fields) {
	s.source = p.source(f["source"])
	s.directories = p.directories(f["workspace-directories"])
	s.engine = readSetting(p, f["engine"], "engine", oneOf("terraform", "opentofu"))
	s.autoApprove = readSetting(p, f["auto-approve"], "auto-approve", parseBool)
	s.state = readSetting(p, f["state"], "state", oneOf("auto", "managed", "adopt"))
	s.mode = readSetting(p, f["mode"], "mode", oneOf("managed", "no-termination"))
	if n := f["agent"]; n != nil {
		agent := p.fields(n, agentSection)
		if len(n.Pairs) == 0 {
			p.require(agent, "name", n, "agent")
		}
		s.agent = readSetting(p, agent["name"], "agent.name", parseName)
	}
	for _, pair := range p.assignments(f["inputs"], "inputs") {
		p.checkName(pair.Key, "input")
		s.inputs = append(s.inputs, grainInput{pair.Key.Text, p.value(pair.Value)})
	}
	for _, pair := range p.assignments(f["env-vars"], "env-vars") {
		name := readSetting(p, pair.Key, "a name in env-vars", variableName(p.checkVariable))
		s.variables = append(s.variables, variable{name, p.value(pair.Value)})
	}
	for _, item := range p.scalars(f["outputs"], "outputs") {
		p.checkName(item, "output")
		s.outputs = append(s.outputs, item.Text)
	}
	s.outputs = distinct(s.outputs)
	scripts := p.fields(f["scripts"], scriptsSection)
	for _, name := range scriptsSection.keys {
		if n := scripts[name]; n != nil {
			s.hooks = append(s.hooks, p.hook(name, n))
		}
	}
}

// tfVersion reads whichever of the version's three places is used. They may repeat, but not disagree.
func (p *parser) tfVersion(places ...*document.Node) *setting[string] {
	var chosen *document.Node
	for _, n := range places {
		if chosen == nil {
			chosen = n
		} else if n != nil && (n.Text != chosen.Text || n.Kind != chosen.Kind) {
			p.errorf(n.Place, "the Terraform version is also set on line %d; keep one of them", chosen.Line)
		}
	}
	return readSetting(p, chosen, "tf-version", parseVersion)
}

func (p *parser) hook(name string, n *document.Node) hook {
	f := p.fields(n, hookSection)
	h := hook{name: name, source: p.source(p.require(f, "source", n, name))}
	switch arguments := f["arguments"]; {
	case arguments == nil || arguments.IsNull():
	case arguments.Kind == document.Scalar:
		h.arguments = p.words(arguments)
	case arguments.Kind == document.List:
		for _, item := range p.scalars(arguments, "arguments") {
			h.arguments = append(h.arguments, p.text(item))
		}
	default:
		p.errorf(arguments.Place, "arguments must be text or a list, not a map")
	}
	return h
}

// assignments reads names and values, given as a map or as a list of pairs.
func (p *parser) assignments(n *document.Node, what string) []document.Pair {
	if n == nil || n.IsNull() {
		return nil
	}
	items := []*document.Node{n}
	if n.Kind == document.List {
		items = n.Items
	}
	var pairs []document.Pair
	lines := map[string]int{}
	for _, item := range items {
		if item.Kind != document.Map {
			p.errorf(item.Place, `%s takes "name: value" pairs, not %s`, what, item.Kind)
		}
		for _, pair := range item.Pairs {
			key := pair.Key
			if first, twice := lines[key.Text]; twice {
				p.errorf(key.Place, "%s", duplicate("key", key.Text, key.Line, first))
			} else if key.Text == "_" {
				p.errorf(key.Place, `%s spreading an object with "_"`, notSupported)
			} else {
				lines[key.Text] = key.Line
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

func (p *parser) dependsOn(n *document.Node) []edge {
	if n == nil || n.IsNull() {
		return nil
	}
	items := []*document.Node{n}
	if n.Kind != document.Scalar {
		items = p.scalars(n, "depends-on")
	}
	var edges []edge
	for _, item := range items {
		offset := 0
		for part := range strings.SplitSeq(item.Text, ",") {
			if name := strings.TrimSpace(part); name != "" {
				at := offset + strings.Index(part, name)
				edges = append(edges, edge{name, func() document.Place { return p.Locate(item, at, name) }})
			}
			offset += len(part) + 1
		}
	}
	return edges
}

func distinct(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		twice := seen[name]
		seen[name] = true
		return twice
	})
}
