package blueprint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
)

// fields holds the values that torq reads, by each key's current name. A key whose typo was reported
// as an error is there with a nil value, so that it is not reported again as missing.
type fields map[string]*document.Node

// subject is the grain or the input being read, which decides the keys that apply.
type subject struct {
	class string // "grains of kind" or "inputs of type"
	kind  string // empty where it is not known
}

// enter sets the subject, until leave is called.
func (p *parser) enter(class, kind string) (leave func()) {
	p.subject = subject{class, kind}
	return func() { p.subject = subject{} }
}

func (p *parser) fields(n *document.Node, s *section) fields {
	found := fields{}
	if n != nil && n.Kind != document.Map && !n.IsNull() {
		p.errorf(n.Place, "%s must be a map with keys such as %s, not %s", s.name, s.keys[0].name, n.Kind)
		for _, k := range s.keys {
			found[k.name] = nil
		}
		return found
	}
	for _, pair := range p.pairs(n, s.name) {
		k := s.find(pair.Key.Text)
		switch {
		case k == nil && s == topSection && pair.Value.Anchored && strings.HasPrefix(pair.Key.Text, "x-"):
			// It is read where its aliases are.
		case k == nil:
			if meant := p.reportUnknownKey(pair.Key, s, n); found[meant] == nil {
				found[meant] = nil
			}
		case !p.reads(k, pair):
		case found[k.name] != nil:
			p.errorf(pair.Key.Place, "%q is an old spelling of %q; keep one of them", k.old[0], k.name)
		default:
			found[k.name] = pair.Value
		}
	}
	return found
}

// reads reports whether torq acts on a key here. If it does not, the author is told.
func (p *parser) reads(k *key, pair document.Pair) bool {
	applies := k.kinds == nil || p.subject.kind == "" || slices.Contains(k.kinds, p.subject.kind)
	at, name := pair.Key.Place, pair.Key.Text
	if !applies && slices.Contains(unsupportedKinds, p.subject.kind) {
		// torq does not know which keys such a kind takes, and the grain is refused as it is.
		p.value(pair.Value) // for its references
		return false
	}
	switch {
	case applies && k.support == isRead:
		return true
	case isEmpty(pair.Value), k.noop != "" && strings.EqualFold(pair.Value.Text, k.noop):
		return false
	case !applies && k.guard:
		p.refuse(at, fmt.Sprintf("%q in %s %q", name, p.subject.class, p.subject.kind))
	case !applies:
		p.warnf(at, "%q means nothing for %s %q, so it has no effect", name, p.subject.class, p.subject.kind)
	case k.support == isIgnored:
		p.warnf(at, "torq does not use %q, so it has no effect", name)
	case k.support == isRefused:
		p.refuse(at, fmt.Sprintf("the key %q", name))
	}
	if k.shape != unreadShape && k.support != isRead {
		first := len(p.texts)
		p.value(pair.Value) // for its references
		if !applies || k.support == isIgnored {
			for _, t := range p.texts[first:] {
				p.unused[t] = true
			}
		}
	}
	return false
}

func isEmpty(n *document.Node) bool {
	return n == nil || len(n.Items)+len(n.Pairs) == 0 && n.Text == "" || n.IsNull()
}

func (f fields) mentions(key string) bool {
	_, ok := f[key]
	return ok
}

// require returns a value, or reports at owner that it is missing.
func (p *parser) require(f fields, key string, owner *document.Node, what string) *document.Node {
	if !f.mentions(key) {
		p.errorf(owner.Place, "%s needs the key %q", what, key)
	}
	return f[key]
}
