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
	"github.com/torq-env/torq/grain"
)

const (
	maxProvisioners = 100
	maxInline       = 500

	noUnitProvisioners = "a grain with modules: all cannot have provisioners; move them to a grain of kind provision that reads its outputs"
)

// provisioner is a provisioner before rendering. It is stored as JSON, so its field tags never change.
type provisioner struct {
	Type      string `json:"type"`
	AtDestroy bool   `json:"at_destroy,omitempty"`
	// Keys holds the keys whose value is one scalar.
	Keys        map[string]storedText `json:"keys,omitempty"`
	Inline      []storedText          `json:"inline,omitempty"`
	Interpreter []storedText          `json:"interpreter,omitempty"`
	Environment map[string]storedText `json:"environment,omitempty"`
	// Connection has the grain's keys too.
	Connection map[string]storedText `json:"connection,omitempty"`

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
		if !strings.HasPrefix(t.settingName, "source.") {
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

func (p *parser) refuseInputsAndOutputs(spec fields, kind string) {
	for _, name := range []string{"inputs", "outputs"} {
		if n := spec[name]; !isEmpty(n) {
			p.errorf(n.Place, "a grain of kind %s has no %s; its provisioners can read .inputs and .grains themselves", kind, name)
		}
	}
}

func (p *parser) provisioner(n *document.Node, shared map[string]storedText) *provisioner {
	f := p.fields(n, provisionerSection)
	s := &provisioner{
		Type:      literal(p, p.require(f, "type", n, "a provisioner"), "type", oneOf(provisionerTypes...)),
		AtDestroy: literal(p, f["when"], "when", oneOf(provisionerTimes...)) == "destroy",
		Keys:      map[string]storedText{}, Environment: map[string]storedText{}, at: p.position(n.Place),
	}
	p.checkType(s.Type, f, n)
	storeSetting(s.Keys, readSetting(p, f["if"], "if", parseBool))
	storeSetting(s.Keys, readSetting(p, f["on-failure"], "on-failure", oneOf(afterFailedProvisioner...)))
	storeSetting(s.Keys, readSetting(p, f["retry"], "retry", parseRetries))
	storeSetting(s.Keys, readSetting(p, f["timeout"], "timeout", ParseDuration))
	for _, name := range []string{"content", "destination", "command", "working-dir"} {
		p.storeText(s.Keys, name, f[name])
	}
	s.Inline, s.Interpreter = p.storedCommands(f["inline"], "inline"), p.storedCommands(f["interpreter"], "interpreter")
	if len(s.Inline) > maxInline {
		p.errorf(f["inline"].Place, "inline is past the limit of %d commands; make it a script", maxInline)
	}
	for _, pair := range p.assignments(f["environment"], "environment") {
		p.storeText(s.Environment, literal(p, pair.Key, "a name in environment", variableName(p.checkVariable)), pair.Value)
	}
	for _, at := range append([]*document.Node{f["source"], f["script"]}, p.items(f["scripts"], "scripts")...) {
		if at != nil && at.Kind == document.Scalar {
			s.sources = append(s.sources, p.sourceAt(nil, nil, at))
		} else if at != nil {
			s.sources = append(s.sources, p.source(at))
		}
	}
	errorsBefore := p.errorCount()
	if connection := p.connection(f["connection"], shared); s.Type == grain.UploadFile || s.Type == grain.RemoteExec {
		s.Connection = connection
		if _, ok := s.Connection["host"]; !ok && errorsBefore == p.errorCount() {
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
	case grain.UploadFile:
		exactlyOne("source", "content")
		p.require(f, "destination", n, "a file provisioner")
	case grain.LocalExec:
		p.require(f, "command", n, "a local-exec provisioner")
	case grain.RemoteExec:
		exactlyOne("inline", "script", "scripts")
		for _, name := range []string{"inline", "scripts"} {
			if list := f[name]; list != nil && isEmpty(list) {
				p.errorf(list.Place, "%s is empty; give it something to run, or remove the provisioner", name)
			}
		}
	}
}

// connection reads a connection, whose keys override the inherited ones.
func (p *parser) connection(n *document.Node, inherited map[string]storedText) map[string]storedText {
	f, keys := p.fields(n, connectionSection), map[string]storedText{}
	maps.Copy(keys, inherited)
	for _, k := range connectionSection.keys {
		value := f[k.name]
		if parse := connectionSettings[k.name]; parse != nil {
			storeSetting(keys, readSetting(p, value, k.name, parse))
		} else {
			p.storeText(keys, k.name, value)
		}
		if value != nil && slices.Contains(secretKeys, k.name) && !template.HasAction(value.Text) {
			for line := range strings.Count(value.Text, "\n") + 1 {
				p.secretLines[value.Line+line] = true
			}
		}
	}
	protocol, known := grain.SSH, true
	if written, ok := keys["type"]; ok {
		protocol, known = written.fixed()
	}
	for _, k := range connectionSection.keys {
		if known && f[k.name] != nil && !protocolTakes(protocol, k.name) {
			p.errorf(f[k.name].Place, "a connection of type %s does not take %q", protocol, k.name)
		}
	}
	return keys
}

func protocolTakes(protocol, name string) bool {
	return slices.Contains(sharedKeys, name) || slices.Contains(winRMKeys, name) == (protocol == grain.WinRM)
}

// connectionSettings read the keys of a connection that are not free text.
var connectionSettings = map[string]func(string) (json.RawMessage, error){
	"type": asJSON(oneOf(grain.SSH, grain.WinRM)), "timeout": asJSON(ParseDuration),
	"port": asJSON(parsePort), "bastion-port": asJSON(parsePort),
	"agent": asJSON(parseBool), "https": asJSON(parseBool), "insecure": asJSON(parseBool), "use-ntlm": asJSON(parseBool),
}

// asJSON accepts empty text, so that an input can leave the key unset.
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

func storeSetting[T any](keys map[string]storedText, s *setting[T]) {
	if s != nil {
		keys[s.text.settingName] = storedText{s.text}
	}
}

func (p *parser) storeText(keys map[string]storedText, name string, n *document.Node) {
	switch {
	case !p.is(n, document.Scalar, name):
	case n.IsNull():
		p.errorf(n.Place, "%s has no value", name)
	default:
		keys[name] = storedText{p.text(n)}
	}
}

func (p *parser) storedCommands(n *document.Node, what string) (all []storedText) {
	for _, item := range p.oneOrMore(n, what) {
		all = append(all, storedText{p.commandText(item)})
	}
	return all
}
