package blueprint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
)

// Backend is a remote backend to generate for a module. It is zero when not set.
type Backend struct {
	Type string
	// Keys holds the other keys that are set. Those under workspaces are named workspaces.NAME, and
	// workspaces.tags is comma-separated.
	Keys map[string]string
	// Token is a sensitive JSON string, or has no JSON.
	Token Value
}

// backendKeys says which keys each type needs, and which others it takes.
var backendKeys = map[string]struct{ needs, takes []string }{
	"s3":      {[]string{"bucket"}, []string{"region", "key-prefix"}},
	"gcs":     {[]string{"bucket"}, []string{"key-prefix"}},
	"azurerm": {[]string{"storage-account-name", "container-name"}, []string{"resource-group-name", "key-prefix"}},
	"http":    {[]string{"base-address"}, nil},
	"remote":  {[]string{"organization"}, []string{"hostname", "token", "workspaces.name", "workspaces.prefix"}},
	"cloud":   {nil, []string{"organization", "hostname", "token", "workspaces.name", "workspaces.project", "workspaces.tags"}},
}

var backendTypes = slices.Sorted(maps.Keys(backendKeys))

type backend struct {
	kind  *setting[string]
	keys  map[string]*setting[string]
	tags  []*setting[[]string]
	token *text
}

func (p *parser) backend(n *document.Node) *backend {
	if isEmpty(n) {
		return nil
	}
	f := p.fields(n, backendSection)
	b := &backend{kind: readSetting(p, p.require(f, "type", n, "backend"), "backend.type", oneOf(backendTypes...)), keys: map[string]*setting[string]{}}
	for i, item := range p.mapOrList(f["workspaces"], "workspaces") {
		for name, value := range p.fields(item, workspacesSection) {
			if f["workspaces."+name] != nil && i > 0 {
				p.errorf(item.Place, "workspaces has %s twice, but a grain uses one workspace", name)
			}
			f["workspaces."+name] = value
		}
	}
	kind, fixed := b.kind.literal()
	for _, name := range slices.Sorted(maps.Keys(f)) {
		switch value := given(f[name]); {
		case value == nil || name == "type" || name == "workspaces":
		case fixed && !backendTakes(kind, name):
			p.warnf(value.Place, "%q means nothing for a backend of type %s, so it has no effect", name, kind)
		case name == "workspaces.tags":
			b.tags = p.nameLists(value, "backend."+name)
		case name != "token":
			b.keys[name] = readSetting(p, value, "backend."+name, anyText)
		case p.is(value, document.Scalar, "backend.token"):
			b.token = p.text(value)
		}
	}
	for _, name := range backendKeys[kind].needs {
		if given(f[name]) == nil {
			p.errorf(n.Place, "%s", backendLacks(kind, name))
		}
	}
	return b
}

func backendTakes(kind, name string) bool {
	return slices.Contains(backendKeys[kind].needs, name) || slices.Contains(backendKeys[kind].takes, name)
}

func backendLacks(kind, name string) string {
	return fmt.Sprintf("a backend of type %s needs a value for %q", kind, name)
}

func (r *rendering) backend(b *backend) Backend {
	if b == nil {
		return Backend{}
	}
	rendered := Backend{Keys: map[string]string{"workspaces.tags": strings.Join(r.names(b.tags), ",")}}
	rendered.Type, _ = b.kind.render(r, "")
	needs := backendKeys[rendered.Type].needs
	names := slices.AppendSeq(slices.Clone(needs), maps.Keys(b.keys))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		text, known := b.keys[name].render(r, "")
		rendered.Keys[name] = text
		if known && text == "" && slices.Contains(needs, name) {
			r.failf(cmp.Or(b.keys[name], b.kind).text.position(), "%s", backendLacks(rendered.Type, name))
		}
	}
	maps.DeleteFunc(rendered.Keys, func(name, text string) bool { return text == "" || !backendTakes(rendered.Type, name) })
	if b.token != nil && backendTakes(rendered.Type, "token") {
		if token, known := r.text(b.token); known {
			rendered.Token = Value{JSON: asText(token).JSON, Sensitive: true}
		}
	}
	return rendered
}
