package settings

import (
	"strings"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func agentsSection(e *engine.Engine) section {
	return section{
		name: "agents", title: "Agents", icon: "server", reader: access.Viewer, add: "New agent",
		about:   "The machines that run this space's grains.",
		list:    searchable(asCaller(e.Agents.List), "agent", agentName, agentList),
		editors: editors{"new": newAgent, "labels": labelAgent, "edit": replaceAgentToken},
		actions: actions{"remove": func(r *site.Request, name string) error {
			return r.Engine.Agents.Remove(r.Context(), r.Caller, name, r.Line("force") == "true")
		}},
	}
}

const labelsHint = "With commas between them. Grains can select it by these, and its processes can have no others."

func agentName(agent agents.Agent) string { return agent.Name }

func newAgent(r *site.Request) (editor, error) {
	fields := []control{required("name", "Name", ""), line("labels", "Labels", labelsHint)}
	return editor{title: "New agent", fields: fields, save: func() (*secret, error) {
		return createAgent(r, agents.Request{Name: r.Line("name"), Labels: typedList(r, "labels")})
	}}, nil
}

// editAgent is a form with an agent's labels.
func editAgent(r *site.Request, title string, save func(name string) (*secret, error), more ...control) (editor, error) {
	all, err := r.Engine.Agents.List(r.Context(), r.Caller)
	present, err := findNamed(r, all, err, agentName)
	fields := append([]control{line("labels", "Labels", labelsHint, strings.Join(present.FixedLabels, ", "))}, more...)
	return editor{
		title: title + present.Name, fields: fields, version: present.Version,
		save: func() (*secret, error) { return save(present.Name) },
	}, err
}

func labelAgent(r *site.Request) (editor, error) {
	return editAgent(r, "The labels of ", func(name string) (*secret, error) {
		return nil, r.Engine.Agents.SetLabels(r.Context(), r.Caller, name, typedList(r, "labels"))
	})
}

func replaceAgentToken(r *site.Request) (editor, error) {
	return editAgent(r, "New token for ", func(name string) (*secret, error) {
		return createAgent(r, agents.Request{Name: name, Labels: typedList(r, "labels"), Replace: true})
	}, note("Its present token stops working at once."))
}

func createAgent(r *site.Request, request agents.Request) (*secret, error) {
	made, err := r.Engine.Agents.Create(r.Context(), r.Caller, request)
	return &secret{
		title: "The token of " + made.Name, value: made.Token, advice: "On the agent's machine, put it in `TORQ_TOKEN`, and run:",
		example: "torq agent run --url " + ui.ShellWord(r.Origin()) + " --name " + ui.ShellWord(made.Name),
	}, err
}
