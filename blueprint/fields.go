package blueprint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/suggest"
)

// maxUnknownKeys bounds the search for what was meant, which cannot be skipped: it may find a guard.
const maxUnknownKeys = 2000

// fields holds the values that torq reads, by each key's current name. A key whose slip was reported
// as an error is there with a nil value, so that it is not reported again as missing.
type fields map[string]*document.Node

// subject is the grain or the input being read, which decides the keys that apply.
type subject struct {
	class string // "grains of kind" or "inputs of type"
	kind  string // empty where it is not known
}

// enter makes a grain or an input the subject, until the function that it returns is called.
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
			if meant := p.unknownKey(pair.Key, s, n); found[meant] == nil {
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
	switch {
	case applies && k.support == isRead:
		return true
	case asksNothing(k, pair.Value):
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

func asksNothing(k *key, n *document.Node) bool {
	return isEmpty(n) || k.idle != "" && strings.EqualFold(n.Text, k.idle)
}

func isEmpty(n *document.Node) bool {
	return len(n.Items)+len(n.Pairs) == 0 && n.Text == "" || n.IsNull()
}

// neighbours are the sections whose keys land in each one when they are indented wrong.
var neighbours = map[*section][]*section{
	topSection:         {metadataSection},
	metadataSection:    {topSection},
	grainSection:       {specSection},
	specSection:        {grainSection, sourceSection, agentSection, scriptsSection, activitiesSection},
	sourceSection:      {hookSection, specSection},
	agentSection:       {specSection},
	scriptsSection:     {hookSection, specSection},
	hookSection:        {sourceSection, scriptsSection, specSection},
	activitiesSection:  {activitySection, specSection},
	activitySection:    {activitiesSection, commandSection},
	commandSection:     {activitiesSection, activitySection},
	directorySection:   {checkoutSection},
	provisionerSection: {connectionSection},
	approvalSection:    {channelSection},
}

// gates are the guards that cannot mean anything else, and so are looked for everywhere.
var gates = []*section{
	grainSection.with("depends-on", "when", "approvals", "max-parallel"),
	specSection.with("auto-approve", "scripts"),
	scriptsSection.with("pre-tf-init", "post-tf-plan", "pre-tf-destroy"),
	activitiesSection.with("destroy"),
}

func (s *section) with(names ...string) *section {
	part := &section{id: s.id, home: s.home}
	for _, name := range names {
		part.keys = append(part.keys, *s.find(name))
	}
	return part
}

// guess is what an unknown key was probably meant to be. It is zero if nothing comes to mind.
type guess struct {
	key  *key
	home *section
}

func (g guess) advice(found *section) string {
	if g.home.id == specSection.id && found != grainSection && found != topSection {
		return "directly " + g.home.home
	}
	return g.home.home
}

type strayKey struct {
	name  string
	found *section
}

func (k strayKey) guess() guess {
	for _, s := range neighbours[k.found] {
		if meant := s.find(k.name); meant != nil {
			return guess{meant, s}
		}
	}
	if meant := k.found.nearest(k.name); meant != nil {
		return guess{meant, k.found}
	}
	// A slip in the wrong place is worth finding for a guard alone, and only for one with a long name.
	for _, s := range slices.Concat(neighbours[k.found], gates) {
		if meant := s.find(k.name); meant != nil {
			return guess{meant, s}
		}
		if meant := s.nearest(k.name); meant != nil && meant.guard && len(meant.name) > len("source") {
			return guess{meant, s}
		}
	}
	return guess{}
}

func (s *section) nearest(name string) *key {
	var spellings []string
	for i, k := range s.keys {
		if k.name == name || slices.Contains(k.slips, strings.ToLower(name)) {
			return &s.keys[i]
		}
		spellings = append(append(spellings, k.name), k.old...)
	}
	meant, _ := suggest.Nearest(name, spellings)
	return s.find(meant)
}

// unknownKey reports a key of owner. If that is an error, it returns the key that was probably meant.
func (p *parser) unknownKey(n *document.Node, s *section, owner *document.Node) string {
	// In { }, YAML reads key:value as a key alone. What follows the colon is not shown: it may be a secret.
	if name, _, joined := strings.Cut(n.Text, ":"); joined && s.find(name) != nil {
		p.errorf(n.Place, "put a space after the colon of %q", name)
		return s.find(name).name
	}
	stray := strayKey{n.Text, s}
	g, seen := p.guesses[stray]
	if !seen {
		if len(p.guesses) >= maxUnknownKeys {
			p.errorf(p.Root.Place, "the blueprint is past the limit of 2,000 unknown keys")
			return ""
		}
		g = stray.guess()
		p.guesses[stray] = g
	}
	message := fmt.Sprintf("unknown key %q in %s", n.Text, s.name)
	switch {
	case g.key == nil:
		message += " (" + suggest.Existing(s.names()) + ")"
	case g.home == s:
		message += fmt.Sprintf("; did you mean %q?", g.key.name)
	case g.home.find(n.Text) != nil:
		message = fmt.Sprintf("the key %q belongs %s", n.Text, g.advice(s))
	default:
		message += fmt.Sprintf("; did you mean %q, which belongs %s?", g.key.name, g.advice(s))
	}
	missing := g.key != nil && g.key.required && g.home == s && owner.Get(g.key.name) == nil
	// Without its values, a grain would deploy with its module's defaults.
	values := s == grainSection && (n.Text == "inputs" || n.Text == "env-vars")
	switch {
	case g.key != nil && g.key.guard, missing, values:
		p.report(SeverityError, n.Place, message)
		return g.key.name
	case s.closed:
		p.report(SeverityError, n.Place, message)
	default:
		p.report(SeverityWarning, n.Place, message)
	}
	return ""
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
