package blueprint

import (
	"cmp"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/grain"
)

var roleSection = &section{id: "role", name: "a role in authentication", home: "under authentication", closed: true, keys: []key{
	read("role-arn", textShape, "An AWS role to assume, with the grain's other credentials or else the agent's own.").mandatory(),
	read("external-id", textOrNull, "The external id that the role asks for."),
}}

// authentication reads the names of credentials, and at most one role.
func (p *parser) authentication(s *grainSpec, n *document.Node) {
	if isEmpty(n) {
		return
	}
	items := n.Items
	if n.Kind != document.List {
		items = []*document.Node{n}
	}
	var role *document.Node
	for _, item := range items {
		switch {
		case item.Kind != document.Map:
			s.credentials = append(s.credentials, readSetting(p, item, credentialsSetting, parseNames))
		case role != nil:
			p.errorf(item.Place, "a grain assumes one role, which is on line %d; put role-arn and external-id in one item", role.Line)
		default:
			role = item
			p.role(s, item)
		}
	}
}

// role adds the role's two variables. It sets both, so that neither is inherited from another role.
func (p *parser) role(s *grainSpec, n *document.Node) {
	f := p.fields(n, roleSection)
	arn := p.require(f, "role-arn", n, roleSection.name)
	if !p.is(arn, document.Scalar, "role-arn") {
		return
	}
	word := func(text string) *document.Node {
		return &document.Node{Place: n.Place, Kind: document.Scalar, Text: text}
	}
	add := func(name string, t *text) {
		s.variables = append(s.variables, variable{readSetting(p, word(name), variableSetting, anyText), &value{at: t.position(), text: t}})
	}
	written := p.text(arn)
	if fixed, ok := written.fixed(); ok && len(written.Braces()) == 0 {
		if err := grain.CheckRoleARN(fixed); err != nil {
			p.errorf(arn.Place, "%v", err)
		}
	}
	add(grain.RoleARNVariable, written)
	if id := cmp.Or(given(f["external-id"]), word("")); p.is(id, document.Scalar, "external-id") {
		add(grain.ExternalIDVariable, p.text(id))
	}
}
