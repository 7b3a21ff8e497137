package blueprint

import (
	"fmt"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/suggest"
)

var channelTypes = []string{"user", "group", "account_channels"}

type approval struct {
	name, message *setting[string]
	users, groups []*setting[[]string]
}

// approvals reads that key, or the older condition.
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
	return readSetting(p, p.require(p.fields(n, gateSection), "self", n, "approval"), "approval.self", parseBool)
}

// channel refuses one that names nobody, since that would let anybody approve.
func (p *parser) channel(a *approval, n *document.Node) {
	errors := p.attempts[SeverityError]
	f := p.fields(n, channelSection)
	literal(p, f["type"], "type", oneOf(channelTypes...))
	users, groups := p.nameLists(f["users"], "users"), p.nameLists(f["groups"], "groups")
	a.users, a.groups = append(a.users, users...), append(a.groups, groups...)
	names := n.Get("names")
	if len(users)+len(groups) == 0 && (names == nil || isEmpty(names)) && errors == p.attempts[SeverityError] {
		p.errorf(n.Place, "this channel names nobody; list its users or groups, or remove it to ask anybody who may approve")
	}
}

func (p *parser) nameLists(n *document.Node, what string) []*setting[[]string] {
	var lists []*setting[[]string]
	for _, item := range p.oneOrMore(n, what) {
		lists = append(lists, readSetting(p, item, what, parseNames))
	}
	return lists
}

// parseNames reads one name or more, so that one input can name several people.
func parseNames(text string) ([]string, error) {
	names, ok := textList(text)
	if !ok || len(names) == 0 {
		return nil, fmt.Errorf("%q is not a name, or a list of names", text)
	}
	for _, name := range names {
		if _, err := parseName(strings.TrimSpace(name)); err != nil {
			return nil, err
		}
	}
	return names, nil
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

func (r *rendering) names(settings []*setting[[]string]) []string {
	var all []string
	for _, s := range settings {
		names, _ := s.render(r, nil)
		all = append(all, names...)
	}
	return all
}
