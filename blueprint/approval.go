package blueprint

import "github.com/torq-env/torq/blueprint/internal/document"

type approval struct {
	name, message *setting[string]
	users, groups []*setting[string]
}

// approvals reads that key, or the older condition.
func (p *parser) approvals(n *document.Node, what string) []approval {
	var approvals []approval
	for _, item := range p.items(n, what) {
		f := p.fields(item, approvalSection)
		literal(p, f["type"], "type", oneOf("approval"))
		a := approval{name: readSetting(p, f["name"], "name", parseName), message: readSetting(p, f["message"], "message", anyText)}
		for _, channel := range p.items(f["channels"], "channels") {
			c := p.fields(channel, channelSection)
			p.prose(c["type"], "type")
			a.users, a.groups = append(a.users, p.names(c["users"], "users")...), append(a.groups, p.names(c["groups"], "groups")...)
		}
		approvals = append(approvals, a)
	}
	return approvals
}

func (p *parser) names(n *document.Node, what string) []*setting[string] {
	var names []*setting[string]
	for _, item := range p.scalars(n, what) {
		names = append(names, readSetting(p, item, what, parseName))
	}
	return names
}

func anyText(text string) (string, error) { return text, nil }

func (r *rendering) approvals(approvals []approval) []Approval {
	var rendered []Approval
	for _, a := range approvals {
		name, _ := a.name.render(r, "")
		message, _ := a.message.render(r, "")
		rendered = append(rendered, Approval{Name: name, Message: message, Users: r.names(a.users), Groups: r.names(a.groups)})
	}
	return rendered
}

func (r *rendering) names(settings []*setting[string]) []string {
	var names []string
	for _, s := range settings {
		if name, known := s.render(r, ""); known {
			names = append(names, name)
		}
	}
	return names
}
