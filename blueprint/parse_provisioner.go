package blueprint

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

const (
	maxProvisioners = 100
	maxInline       = 500

	noUnitProvisioners = "a grain with modules: all cannot have provisioners; move them to a grain of kind provision that reads its outputs"
)

// provisioner is one before rendering. It is part of a stored recipe, so its field tags never change.
type provisioner struct {
	Type      string `json:"type"`
	AtDestroy bool   `json:"at_destroy,omitempty"`
	// Keys are those with one scalar, by name.
	Keys        map[string]phrase `json:"keys,omitempty"`
	Inline      []phrase          `json:"inline,omitempty"`
	Interpreter []phrase          `json:"interpreter,omitempty"`
	Environment map[string]phrase `json:"environment,omitempty"`
	// Connection has the grain's keys too.
	Connection map[string]phrase `json:"connection,omitempty"`

	sources []*source
	at      Position
}

func (p *parser) provisioners(g Grain, spec fields) (all []*provisioner) {
	first := len(p.texts)
	shared := p.connection(spec["connection"], nil)
	items := p.items(spec["provisioners"], "provisioners")
	if len(items) > maxProvisioners {
		p.errorf(spec["provisioners"].Place, "the grain is past the limit of %d provisioners", maxProvisioners)
		items = nil
	}
	for _, item := range items {
		all = append(all, p.provisioner(item, shared))
	}
	for _, t := range p.texts[first:] {
		if !strings.HasPrefix(t.shownAs, "source.") {
			t.self = g.Name
		}
	}
	if modules, _ := g.spec.modules.literal(); modules == "all" && len(all) > 0 {
		p.errorf(spec["provisioners"].Place, noUnitProvisioners)
	} else if len(shared) > 0 && !spec.mentions("provisioners") {
		p.warnf(spec["connection"].Place, "the grain has no provisioners, so its connection has no effect")
	}
	return all
}

// provisionKind checks the spec of a grain that has provisioners and nothing else.
func (p *parser) provisionKind(spec fields, owner *document.Node, what string) {
	p.require(spec, "provisioners", owner, "the spec of "+what)
	for _, name := range []string{"inputs", "outputs"} {
		if n := spec[name]; n != nil && !isEmpty(n) {
			p.errorf(n.Place, "a grain of kind provision has no %s; its provisioners can read .inputs and .grains themselves", name)
		}
	}
}

func (p *parser) provisioner(n *document.Node, shared map[string]phrase) *provisioner {
	f := p.fields(n, provisionerSection)
	s := &provisioner{
		Type:      literal(p, p.require(f, "type", n, "a provisioner"), "type", oneOf(provisionerTypes...)),
		AtDestroy: literal(p, f["when"], "when", oneOf(provisionerTimes...)) == "destroy",
		Keys:      map[string]phrase{}, Environment: map[string]phrase{}, at: p.position(n.Place),
	}
	p.checkType(s.Type, f, n)
	keep(s.Keys, readSetting(p, f["if"], "if", parseBool))
	keep(s.Keys, readSetting(p, f["on-failure"], "on-failure", oneOf(afterFailedStep...)))
	keep(s.Keys, readSetting(p, f["retry"], "retry", parseRetries))
	keep(s.Keys, readSetting(p, f["timeout"], "timeout", ParseDuration))
	for _, name := range []string{"content", "destination", "command", "working-dir"} {
		p.phrase(s.Keys, name, f[name])
	}
	s.Inline, s.Interpreter = p.phrases(f["inline"], "inline"), p.phrases(f["interpreter"], "interpreter")
	if len(s.Inline) > maxInline {
		p.errorf(f["inline"].Place, "inline is past the limit of %d commands; make it a script", maxInline)
	}
	for _, pair := range p.assignments(f["environment"], "environment") {
		p.phrase(s.Environment, literal(p, pair.Key, "a name in environment", variableName(p.checkVariable)), pair.Value)
	}
	for _, at := range append([]*document.Node{f["source"], f["script"]}, p.items(f["scripts"], "scripts")...) {
		if at != nil && at.Kind == document.Scalar {
			s.sources = append(s.sources, p.sourceAt(nil, nil, at))
		} else if at != nil {
			s.sources = append(s.sources, p.source(at))
		}
	}
	errors := p.attempts[SeverityError]
	if connection := p.connection(f["connection"], shared); s.Type == fileType || s.Type == remoteExec {
		s.Connection = connection
		if _, ok := s.Connection["host"]; !ok && errors == p.attempts[SeverityError] {
			p.errorf(n.Place, "a %s provisioner needs a connection with a host, its own or the grain's", s.Type)
		}
	}
	return s
}

// checkType finds the keys that a type of provisioner lacks, and those that it does not take.
func (p *parser) checkType(kind string, f fields, n *document.Node) {
	if kind == "" {
		return
	}
	for _, other := range provisionerTypes {
		for _, name := range keysOfType[other] {
			if f[name] != nil && !slices.Contains(keysOfType[kind], name) {
				p.errorf(f[name].Place, "a %s provisioner does not take %q", kind, name)
			}
		}
	}
	exactlyOne := func(names ...string) {
		if len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !f.mentions(name) })) != 1 {
			p.errorf(n.Place, "a %s provisioner needs exactly one of %s", kind, strings.Join(names, ", "))
		}
	}
	switch kind {
	case fileType:
		exactlyOne("source", "content")
		p.require(f, "destination", n, "a file provisioner")
	case localExec:
		p.require(f, "command", n, "a local-exec provisioner")
	case remoteExec:
		exactlyOne("inline", "script", "scripts")
		for _, name := range []string{"inline", "scripts"} {
			if list := f[name]; list != nil && isEmpty(list) {
				p.errorf(list.Place, "%s is empty; give it something to run, or remove the provisioner", name)
			}
		}
	}
}

// connection lays a connection's keys over those of another.
func (p *parser) connection(n *document.Node, under map[string]phrase) map[string]phrase {
	f, keys := p.fields(n, connectionSection), map[string]phrase{}
	maps.Copy(keys, under)
	for _, k := range connectionSection.keys {
		value := f[k.name]
		if parse := connectionSettings[k.name]; parse != nil {
			keep(keys, readSetting(p, value, k.name, parse))
		} else {
			p.phrase(keys, k.name, value)
		}
		if value != nil && slices.Contains(secretKeys, k.name) && !template.HasAction(value.Text) {
			for line := range strings.Count(value.Text, "\n") + 1 {
				p.secretLines[value.Line+line] = true
			}
		}
	}
	protocol, known := sshType, true
	if written, ok := keys["type"]; ok {
		protocol, known = written.fixed()
	}
	for _, k := range connectionSection.keys {
		if known && f[k.name] != nil && !takes(protocol, k.name) {
			p.errorf(f[k.name].Place, "a connection of type %s does not take %q", protocol, k.name)
		}
	}
	return keys
}

func takes(protocol, name string) bool {
	return slices.Contains(sharedKeys, name) || slices.Contains(winRMKeys, name) == (protocol == winRMType)
}

// connectionSettings read the keys of a connection that are not free text.
var connectionSettings = map[string]func(string) (json.RawMessage, error){
	"type": asJSON(oneOf(sshType, winRMType)), "timeout": asJSON(ParseDuration),
	"port": asJSON(parsePort), "bastion-port": asJSON(parsePort),
	"agent": asJSON(parseBool), "https": asJSON(parseBool), "insecure": asJSON(parseBool), "use-ntlm": asJSON(parseBool),
}

// asJSON takes empty text as no choice, so that an input can leave the key open.
func asJSON[T any](parse func(string) (T, error)) func(string) (json.RawMessage, error) {
	return func(text string) (json.RawMessage, error) {
		if text == "" {
			return nil, nil
		}
		value, err := parse(text)
		encoded, encodeErr := json.Marshal(value)
		return encoded, cmp.Or(err, encodeErr)
	}
}

func parsePort(text string) (uint64, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a whole number from 1 to 65535", text)
	}
	return port, nil
}

func keep[T any](keys map[string]phrase, s *setting[T]) {
	if s != nil {
		keys[s.text.shownAs] = phrase{s.text}
	}
}

func (p *parser) phrase(keys map[string]phrase, name string, n *document.Node) {
	switch {
	case !p.is(n, document.Scalar, name):
	case n.IsNull():
		p.errorf(n.Place, "%s has no value", name)
	default:
		keys[name] = phrase{p.text(n)}
	}
}

func (p *parser) phrases(n *document.Node, what string) (all []phrase) {
	for _, item := range p.oneOrMore(n, what) {
		all = append(all, phrase{p.commandText(item)})
	}
	return all
}

// checkSelf checks what follows .self. As with another grain, it is sure only of a shell grain's outputs.
func (l *linker) checkSelf(ref *reference) {
	_, root := ref.next()
	g := l.grains[ref.text.self]
	if g == nil {
		if !l.unused[ref.text] {
			l.errorf(root(), ".self is in reach only in provisioners and their connection, and not in a file's or a script's source")
		}
		return
	}
	if part, at := ref.next(); at != nil && part != "outputs" {
		l.unknown(at, "part of .self", part, []string{"outputs"})
	} else if at != nil && g.Kind == "provision" {
		l.errorf(at(), "a grain of kind provision has no outputs; read those of the grain that made the host, as .grains.NAME.outputs")
	} else if at != nil {
		// Within an instance there is no matrix to step through.
		alone := *g.spec
		alone.matrix = nil
		l.checkOutput(&Grain{Name: g.Name, spec: &alone}, ref)
		if g.spec.matrix == nil {
			g.spec.read = alone.read
		}
	}
}
