package blueprint

import (
	"fmt"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/suggest"
)

var channelTypes = []string{"user", "group", "account_channels"}

type approval struct {
	name, message *setting[string]
	users, groups []*setting[[]string]
}

// approvals reads the key approvals, or its old form, condition.
func (p *parser) approvals(n *document.Node, what string) []approval {
	var approvals []approval
	for _, item := range p.items(n, what) {
		if kind := given(item.Get("type")); kind != nil && kind.Text != "approval" && suggest.Hint(kind.Text, []string{"approval"}) == "" {
			p.refuse(kind.Place, fmt.Sprintf("conditions of type %q", kind.Text))
			continue
		}
		f := p.fields(item, approvalSection)
		literal(p, given(f["type"]), "type", oneOf("approval"))
		a := approval{name: readSetting(p, given(f["name"]), "name", parseName), message: readSetting(p, given(f["message"]), "message", anyText)}
		for _, channel := range p.items(f["channels"], "channels") {
			p.channel(&a, channel)
		}
		approvals = append(approvals, a)
	}
	return approvals
}

func (p *parser) selfApproval(n *document.Node) *setting[bool] {
	if n == nil {
		return nil
	} else if n.Kind == document.List {
		p.errorf(n.Place, `approval is a map such as {self: false}; did you mean "approvals"?`)
		return nil
	}
	return readSetting(p, p.require(p.fields(n, selfApprovalSection), "self", n, "approval"), "approval.self", parseBool)
}

// channel refuses a channel that names nobody, since that would let anybody approve.
func (p *parser) channel(a *approval, n *document.Node) {
	errorsBefore := p.errorCount()
	f := p.fields(n, channelSection)
	literal(p, f["type"], "type", oneOf(channelTypes...))
	users, groups := p.nameLists(f["users"], "users"), p.nameLists(f["groups"], "groups")
	a.users, a.groups = append(a.users, users...), append(a.groups, groups...)
	if len(users)+len(groups) == 0 && isEmpty(n.Get("names")) && errorsBefore == p.errorCount() {
		p.errorf(n.Place, "this channel names nobody; list its users or groups, or remove it to ask anybody who may approve")
	}
}

func (r *rendering) approvals(approvals []approval) []Approval {
	var rendered []Approval
	for _, a := range approvals {
		name, _ := a.name.render(r, "")
		message, _ := a.message.render(r, "")
		rendered = append(rendered, Approval{Name: name, Message: message, Users: r.names(a.users), Groups: r.names(a.groups)})
	}
	return rendered
}
