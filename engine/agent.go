package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/torq-env/torq/store"
)

// Agent is a pool of processes with one name, as callers see it.
type Agent struct {
	// Status is online, busy, draining or offline.
	Name, Status string
	BuiltIn      bool
	// Labels are those of its processes, and FixedLabels all that an admin gave it.
	Labels, FixedLabels []string
	// Queued counts the waiting runs that it could take.
	Processes, Runs, MaxRuns, Queued int
	// Release lists the versions of torq that its processes run, with commas.
	Release string
	// Unconfined says why a process of it does not confine its runs, if one does not.
	Unconfined string
	SeenAt     time.Time
	Version    string
}

// Agents lists the agents that serve the caller's space.
func (e *Engine) Agents(ctx context.Context, caller Caller) ([]Agent, error) {
	return readAs(ctx, e, caller, Viewer, func(tx *store.Tx) ([]Agent, error) {
		f, fleetErr := e.readFleet(tx, caller.Space)
		online, poolsErr := e.readPools(tx, caller.Space)
		backlogs, backlogsErr := tx.Backlogs(caller.Space)
		agents := f.remote
		if f.builtIn {
			agents = append(slices.Clip(agents), store.Agent{Name: LocalAgent, SeenAt: e.now()})
		}
		return withVersions(tx, agents, errors.Join(fleetErr, poolsErr, backlogsErr), func(tx *store.Tx, agent store.Agent) (view Agent, err error) {
			view = agentView(agent, online.named(agent.Name))
			for _, backlog := range backlogs {
				if f.couldTake(agent, backlog.Placement) {
					view.Queued += backlog.Runs
				}
			}
			view.Version, err = editableAgent.named(agent.Name).version(tx, caller.Space)
			return view, err
		})
	})
}

func agentView(agent store.Agent, processes pool) Agent {
	view := Agent{
		Name: agent.Name, Status: processes.status(), BuiltIn: agent.Name == LocalAgent,
		FixedLabels: agent.Labels, Processes: len(processes), SeenAt: agent.SeenAt,
	}
	var releases []string
	for _, process := range processes {
		view.Labels, releases = append(view.Labels, process.Labels...), append(releases, process.Version)
		view.Runs, view.MaxRuns, view.Unconfined = view.Runs+process.Runs, view.MaxRuns+process.MaxRuns, cmp.Or(view.Unconfined, process.Unconfined)
	}
	view.Labels, view.Release = tidyLabels(view.Labels), strings.Join(tidyLabels(releases), ", ")
	return view
}

// AgentRequest asks for a new agent, or for a new token for an existing one.
type AgentRequest struct {
	Name string
	// Labels are all that its processes can have. Nil keeps those of an agent that exists.
	Labels []string
	// Replace gives an agent that exists a new token.
	Replace bool
}

// NewAgent is an agent with its token, which is never shown again.
type NewAgent struct {
	Name, Token string
	Labels      []string
}

// CreateAgent makes an agent in the caller's space.
func (e *Engine) CreateAgent(ctx context.Context, caller Caller, request AgentRequest) (NewAgent, error) {
	made := NewAgent{Name: request.Name, Token: newSecret(), Labels: tidyLabels(request.Labels)}
	did := auditedAction{action: "agent_created"}
	if request.Replace {
		did.action = "agent_token_replaced"
	}
	_, err := e.edit(ctx, caller, editableAgent.named(request.Name), did, func(tx *store.Tx, noted *differences) error {
		if err := cmp.Or(checkAgentName(request.Name), inField("labels", checkAgentLabels(request.Labels))); err != nil {
			return err
		}
		existing, err := findAgent(tx, caller.Space, request.Name)
		switch {
		case err == nil && !request.Replace:
			return failure(ErrRefused, "there is an agent %q already; more processes may run with its token, and --replace gives it a new one", request.Name)
		case err != nil && (request.Replace || !errors.Is(err, ErrNotFound)):
			return err
		case request.Labels == nil:
			made.Labels = existing.Labels
		}
		noted.note("labels", strings.Join(existing.Labels, ", "), strings.Join(made.Labels, ", "))
		return tx.SaveAgent(store.Agent{Space: caller.Space, Name: made.Name, Labels: made.Labels}, made.Token)
	})
	if err != nil {
		return NewAgent{}, err
	}
	return made, nil
}

// LabelAgent replaces an agent's labels. Its processes lose labels at once, and gain them when they next report.
func (e *Engine) LabelAgent(ctx context.Context, caller Caller, name string, labels []string) error {
	_, err := e.edit(ctx, caller, editableAgent.named(name), auditedAction{action: "agent_changed"}, func(tx *store.Tx, noted *differences) error {
		if name == LocalAgent {
			return failure(ErrRefused, "local is built into the server, and has no labels")
		}
		agent, err := findAgent(tx, caller.Space, name)
		processes, processesErr := tx.Processes(caller.Space, time.Time{})
		if err := cmp.Or(err, processesErr, inField("labels", checkAgentLabels(labels))); err != nil {
			return err
		}
		labels = tidyLabels(labels)
		noted.note("labels", strings.Join(agent.Labels, ", "), strings.Join(labels, ", "))
		for _, process := range pool(processes).named(name) {
			process.Labels = among(labels, process.Labels)
			err = errors.Join(err, tx.SetProcessLabels(caller.Space, process))
		}
		agent.Labels = labels
		return errors.Join(err, tx.SetAgentLabels(agent))
	})
	return err
}

// RemoveAgent revokes an agent's token. Unless forced, it keeps one that live environments need.
func (e *Engine) RemoveAgent(ctx context.Context, caller Caller, name string, force bool) error {
	did := auditedAction{action: "agent_removed"}
	if force {
		did.detail = "by force"
	}
	// The built-in agent may now be the one for grains that name none.
	defer e.changes.publish(queueTopic)
	return e.remove(ctx, caller, editableAgent.named(name), did, func(tx *store.Tx) error {
		if name == LocalAgent {
			return failure(ErrRefused, "local is built into the server; `torq server --no-agent` runs without it")
		} else if _, err := findAgent(tx, caller.Space, name); err != nil {
			return err
		}
		needing, err := tx.EnvironmentsOnAgent(caller.Space, name)
		if err != nil || len(needing) == 0 || force {
			return cmp.Or(err, tx.RemoveAgent(caller.Space, name))
		}
		if most := 8; len(needing) > most {
			needing = append(needing[:most], fmt.Sprintf("and %d more", len(needing)-most))
		}
		return failure(ErrRefused, "only the agent %q can tear down %s; end that first, or use --force, "+
			"after which the teardown waits until the name is made again", name, strings.Join(needing, ", "))
	})
}

func findAgent(tx *store.Tx, space, name string) (store.Agent, error) {
	agent, err := tx.Agent(space, name)
	if errors.Is(err, store.ErrNotFound) {
		err = failure(ErrNotFound, "there is no agent %q; `torq agent list` shows those there are", name)
	}
	return agent, err
}

func checkAgentName(name string) error {
	if name == LocalAgent {
		return badField("name", "local is the name of the agent that is built into the server; choose another")
	}
	return checkItemName("an agent", name)
}

const maxAgentLabels = 64

var agentLabel = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:=/@+-]*$`)

func checkAgentLabels(labels []string) error {
	if len(labels) > maxAgentLabels {
		return fmt.Errorf("an agent may have %d labels, and not %d", maxAgentLabels, len(labels))
	}
	for _, label := range labels {
		if !agentLabel.MatchString(label) || utf8.RuneCountInString(label) > maxItemName {
			return fmt.Errorf("%.120q cannot be a label; use up to 100 letters, digits and _ . : = / @ + -, with a letter or digit first", label)
		}
	}
	return nil
}
