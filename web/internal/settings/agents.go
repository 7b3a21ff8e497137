package settings

import (
	"strings"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func agents() section {
	return section{
		name: "agents", title: "Agents", icon: "server", reader: engine.Viewer, add: "New agent",
		about: "The machines that run this space's grains.",
		list: func(r *site.Request) (templ.Component, error) {
			all, err := r.Engine.Agents(r.Context(), r.Caller)
			return agentList(all), err
		},
		editors: editors{"new": newAgent, "edit": replaceAgentToken},
		actions: actions{"remove": func(r *site.Request, name string) error {
			return r.Engine.RemoveAgent(r.Context(), r.Caller, name, typed(r, "force") == "true")
		}},
	}
}

const labelsHint = "With commas between them. They fix the labels that its processes may claim."

func newAgent(r *site.Request) (editor, error) {
	return editor{"New agent", []control{required("name", "Name", ""), line("labels", "Labels", labelsHint)}, func() (*secret, error) {
		return createAgent(r, engine.AgentRequest{Name: typed(r, "name"), Labels: typedList(r, "labels")})
	}}, nil
}

func replaceAgentToken(r *site.Request) (editor, error) {
	all, err := r.Engine.Agents(r.Context(), r.Caller)
	present, err := subject(r, all, err, func(agent engine.Agent) string { return agent.Name })
	fields := []control{line("labels", "Labels", labelsHint, strings.Join(present.FixedLabels, ", ")), note("Its present token stops working at once.")}
	return editor{"New token for " + present.Name, fields, func() (*secret, error) {
		return createAgent(r, engine.AgentRequest{Name: present.Name, Labels: typedList(r, "labels"), Replace: true})
	}}, err
}

func createAgent(r *site.Request, request engine.AgentRequest) (*secret, error) {
	made, err := r.Engine.CreateAgent(r.Context(), r.Caller, request)
	return &secret{
		title: "The token of " + made.Name, value: made.Token, advice: "On the agent's machine, put it in `TORQ_TOKEN`, and run:",
		example: "torq agent run --url " + ui.ShellWord(r.Origin()) + " --name " + ui.ShellWord(made.Name),
	}, err
}
