package blueprint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/suggest"
)

// maxUnknownKeys bounds the search for the intended keys. That search cannot simply stop, since a misspelt guard
// (see key.guard) must be an error.
const maxUnknownKeys = 2000

// neighbours are the sections whose keys land in each one when they are indented wrong.
var neighbours = map[*section][]*section{
	topSection:         {metadataSection},
	metadataSection:    {topSection},
	grainSection:       {specSection},
	specSection:        {grainSection, sourceSection, agentSection, scriptsSection, activitiesSection},
	sourceSection:      {hookSection, specSection},
	agentSection:       {specSection, podSection},
	scriptsSection:     {hookSection, specSection},
	hookSection:        {sourceSection, scriptsSection, specSection},
	activitiesSection:  {activitySection, specSection},
	activitySection:    {activitiesSection, commandSection},
	commandSection:     {activitiesSection, activitySection},
	directorySection:   {checkoutSection},
	provisionerSection: {connectionSection},
	approvalSection:    {channelSection},
}

// globalGuards are the guards whose names cannot mean anything else, and so are looked for in every section.
var globalGuards = []*section{
	grainSection.with("depends-on", "when", "approvals", "max-parallel"),
	specSection.with("auto-approve", "scripts"),
	scriptsSection.with("pre-tf-init", "post-tf-plan", "pre-tf-destroy"),
	activitiesSection.with("destroy"),
}

// with returns a section of only the named keys.
func (s *section) with(names ...string) *section {
	part := &section{id: s.id, home: s.home}
	for _, name := range names {
		part.keys = append(part.keys, *s.find(name))
	}
	return part
}

// guess is what an unknown key was probably meant to be. It is zero if no key is close.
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

type unknownKey struct {
	name  string
	found *section
}

func (k unknownKey) guess() guess {
	for _, s := range neighbours[k.found] {
		if meant := s.find(k.name); meant != nil {
			return guess{meant, s}
		}
	}
	if meant := k.found.nearest(k.name); meant != nil {
		return guess{meant, k.found}
	}
	// A typo that is also in the wrong place is worth finding only for a guard with a long name.
	for _, s := range slices.Concat(neighbours[k.found], globalGuards) {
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
		if k.name == name || slices.Contains(k.synonyms, strings.ToLower(name)) {
			return &s.keys[i]
		}
		spellings = append(append(spellings, k.name), k.old...)
	}
	meant, _ := suggest.Nearest(name, spellings)
	return s.find(meant)
}

// reportUnknownKey reports a key of owner. If that is an error, it returns the key that was probably meant.
func (p *parser) reportUnknownKey(n *document.Node, s *section, owner *document.Node) string {
	// In { }, YAML reads key:value as a key alone. What follows the colon is not shown: it may be a secret.
	if name, _, joined := strings.Cut(n.Text, ":"); joined && s.find(name) != nil {
		p.errorf(n.Place, "put a space after the colon of %q", name)
		return s.find(name).name
	}
	unknown := unknownKey{n.Text, s}
	g, seen := p.guesses[unknown]
	if !seen {
		if len(p.guesses) >= maxUnknownKeys {
			p.errorf(p.Root.Place, "the blueprint is past the limit of 2,000 unknown keys")
			return ""
		}
		g = unknown.guess()
		p.guesses[unknown] = g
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
