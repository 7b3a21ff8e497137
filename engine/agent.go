package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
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
	// Labels are those of its processes, and FixedLabels those that its token may claim.
	Labels, FixedLabels              []string
	Processes, Runs, MaxRuns, Queued int
	// Version lists those of its processes, with commas.
	Version string
	SeenAt  time.Time
}

// Agents lists the agents that serve the caller's space.
func (e *Engine) Agents(ctx context.Context, caller Caller) ([]Agent, error) {
	return readAs(ctx, e, caller, Viewer, func(tx *store.Tx) (views []Agent, err error) {
		f, fleetErr := e.readFleet(tx, caller.Space)
		online, poolsErr := e.readPools(tx, caller.Space)
		if f.builtIn {
			f.remote = append(f.remote, store.Agent{Name: LocalAgent, SeenAt: e.now()})
		}
		for _, agent := range f.remote {
			view := agentView(agent, online.named(agent.Name))
			if view.Queued, err = tx.CountQueued(caller.Space, agent.Name); err != nil {
				return nil, err
			}
			views = append(views, view)
		}
		return views, errors.Join(fleetErr, poolsErr)
	})
}

func agentView(agent store.Agent, processes pool) Agent {
	view := Agent{
		Name: agent.Name, Status: processes.status(), BuiltIn: agent.Name == LocalAgent,
		FixedLabels: agent.Labels, Processes: len(processes), SeenAt: agent.SeenAt,
	}
	var versions []string
	for _, process := range processes {
		view.Labels, versions = append(view.Labels, process.Labels...), append(versions, process.Version)
		view.Runs, view.MaxRuns = view.Runs+process.Runs, view.MaxRuns+process.MaxRuns
	}
	view.Labels, view.Version = tidyLabels(view.Labels), strings.Join(tidyLabels(versions), ", ")
	return view
}

// AgentRequest asks for a new agent, or for a new token for an existing one.
type AgentRequest struct {
	Name string
	// Labels fixes those that its token may claim.
	Labels []string
	// Replace gives an agent that exists a new token. Its labels stay, unless others are given.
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
	did := auditedAction{"agent_created", request.Name, strings.Join(made.Labels, ", ")}
	if request.Replace {
		did.action = "agent_token_replaced"
	}
	err := e.administer(ctx, caller, did, func(tx *store.Tx) error {
		if err := cmp.Or(checkAgentName(request.Name), inField("labels", checkAgentLabels(request.Labels))); err != nil {
			return err
		}
		switch existing, err := findAgent(tx, caller.Space, request.Name); {
		case err == nil && !request.Replace:
			return failure(ErrRefused, "there is an agent %q already; more processes may run with its token, and --replace gives it a new one", request.Name)
		case err != nil && (request.Replace || !errors.Is(err, ErrNotFound)):
			return err
		case len(made.Labels) == 0:
			made.Labels = existing.Labels
		}
		return tx.SaveAgent(store.Agent{Space: caller.Space, Name: made.Name, Labels: made.Labels}, made.Token)
	})
	if err != nil {
		return NewAgent{}, err
	}
	return made, nil
}

// RemoveAgent revokes an agent's token. Unless forced, it keeps one that live environments need.
func (e *Engine) RemoveAgent(ctx context.Context, caller Caller, name string, force bool) error {
	did := auditedAction{action: "agent_removed", target: name}
	if force {
		did.detail = "by force"
	}
	// The built-in agent may now be the one for grains that name none.
	defer e.changes.publish(queueTopic)
	return e.administer(ctx, caller, did, func(tx *store.Tx) error {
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
