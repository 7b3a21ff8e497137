// Package agents keeps the list of a space's agents, knows which of their processes are online, and chooses the agents
// that a grain may run on. Package dispatch gives them their runs.
package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/broadcast"
	"github.com/torq-env/torq/engine/internal/validate"
	"github.com/torq-env/torq/store"
)

type Service struct {
	DB      access.DB
	Changes *broadcast.Hub
	// Lease is how long a process may stay silent before it counts as offline.
	Lease time.Duration
	// NoAgent, MaxRuns and Unconfined describe the built-in agent, as in engine.Config.
	NoAgent    bool
	MaxRuns    int
	Unconfined string
}

// Local is the name of the agent that is built into a server.
const Local = "local"

var editable = access.Editable{Noun: "agent", Actions: []string{"agent_created", "agent_changed", "agent_token_replaced", "agent_removed"}}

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

// List lists the agents that serve the caller's space.
func (s *Service) List(ctx context.Context, caller access.Caller) ([]Agent, error) {
	return access.ReadAs(ctx, s.DB, caller, access.Viewer, func(tx *store.Tx) ([]Agent, error) {
		fleet, fleetErr := s.ReadFleet(tx, caller.Space)
		online, poolsErr := s.OnlineProcesses(tx, caller.Space)
		backlogs, backlogsErr := tx.Backlogs(caller.Space)
		agents := fleet.remote
		if fleet.builtIn {
			agents = append(slices.Clip(agents), store.Agent{Name: Local, SeenAt: s.DB.Now()})
		}
		err := errors.Join(fleetErr, poolsErr, backlogsErr)
		return access.MapViews(tx, agents, err, func(tx *store.Tx, agent store.Agent) (view Agent, err error) {
			view = agentView(agent, online.Named(agent.Name))
			for _, backlog := range backlogs {
				if fleet.couldTake(agent, backlog.Placement) {
					view.Queued += backlog.Runs
				}
			}
			view.Version, err = editable.Named(agent.Name).Version(tx, caller.Space)
			return view, err
		})
	})
}

func agentView(agent store.Agent, processes Pool) Agent {
	view := Agent{
		Name: agent.Name, Status: processes.status(), BuiltIn: agent.Name == Local,
		FixedLabels: agent.Labels, Processes: len(processes), SeenAt: agent.SeenAt,
	}
	var releases []string
	for _, process := range processes {
		view.Labels, releases = append(view.Labels, process.Labels...), append(releases, process.Version)
		view.Runs, view.MaxRuns, view.Unconfined = view.Runs+process.Runs, view.MaxRuns+process.MaxRuns, cmp.Or(view.Unconfined, process.Unconfined)
	}
	view.Labels, view.Release = sortedLabels(view.Labels), strings.Join(sortedLabels(releases), ", ")
	return view
}

// Request asks for a new agent, or for a new token for an existing one.
type Request struct {
	Name string
	// Labels are those that its processes may have. Nil keeps those of an existing agent.
	Labels []string
	// Replace gives an agent that exists a new token.
	Replace bool
}

// Created is an agent with its token, which is never shown again.
type Created struct {
	Name, Token string
	Labels      []string
}

func (s *Service) Create(ctx context.Context, caller access.Caller, request Request) (Created, error) {
	created := Created{Name: request.Name, Token: access.NewSecret(), Labels: sortedLabels(request.Labels)}
	change := editable.Change("agent_created", request.Name)
	if request.Replace {
		change.Action = "agent_token_replaced"
	}
	_, err := s.DB.Edit(ctx, caller, change, func(tx *store.Tx, diff *access.Diff) error {
		if err := cmp.Or(checkAgentName(request.Name), fault.InField("labels", checkAgentLabels(request.Labels))); err != nil {
			return err
		}
		existing, err := findAgent(tx, caller.Space, request.Name)
		switch {
		case err == nil && !request.Replace:
			return fault.New(fault.ErrRefused,
				"there is an agent %q already; more processes may run with its token, and --replace gives it a new one", request.Name)
		case err != nil && (request.Replace || !errors.Is(err, fault.ErrNotFound)):
			return err
		case request.Labels == nil:
			created.Labels = existing.Labels
		}
		diff.Note("labels", strings.Join(existing.Labels, ", "), strings.Join(created.Labels, ", "))
		return tx.SaveAgent(store.Agent{Space: caller.Space, Name: created.Name, Labels: created.Labels}, created.Token)
	})
	if err != nil {
		return Created{}, err
	}
	return created, nil
}

// SetLabels replaces an agent's labels. Its processes lose labels at once, and gain them when they next report.
func (s *Service) SetLabels(ctx context.Context, caller access.Caller, name string, labels []string) error {
	_, err := s.DB.Edit(ctx, caller, editable.Change("agent_changed", name), func(tx *store.Tx, diff *access.Diff) error {
		if name == Local {
			return fault.New(fault.ErrRefused, "local is built into the server, and has no labels")
		}
		agent, err := findAgent(tx, caller.Space, name)
		processes, processesErr := tx.Processes(caller.Space, time.Time{})
		if err := cmp.Or(err, processesErr, fault.InField("labels", checkAgentLabels(labels))); err != nil {
			return err
		}
		labels = sortedLabels(labels)
		diff.Note("labels", strings.Join(agent.Labels, ", "), strings.Join(labels, ", "))
		for _, process := range Pool(processes).Named(name) {
			process.Labels = intersect(labels, process.Labels)
			if err := tx.SetProcessLabels(caller.Space, process); err != nil {
				return err
			}
		}
		agent.Labels = labels
		return tx.SetAgentLabels(agent)
	})
	return err
}

// Remove removes an agent and revokes its token. Unless forced, it refuses while live environments need the agent.
func (s *Service) Remove(ctx context.Context, caller access.Caller, name string, force bool) error {
	change := editable.Change("agent_removed", name)
	if force {
		change.Detail = "by force"
	}
	// The built-in agent may now be the one for grains that name none.
	defer s.Changes.Publish(broadcast.QueueTopic)
	return s.DB.Remove(ctx, caller, change, func(tx *store.Tx) error {
		if name == Local {
			return fault.New(fault.ErrRefused, "local is built into the server; `torq server --no-agent` runs without it")
		} else if _, err := findAgent(tx, caller.Space, name); err != nil {
			return err
		}
		needing, err := tx.EnvironmentsOnAgent(caller.Space, name)
		if err != nil {
			return err
		} else if len(needing) == 0 || force {
			return tx.RemoveAgent(caller.Space, name)
		}
		if most := 8; len(needing) > most {
			needing = append(needing[:most], fmt.Sprintf("and %d more", len(needing)-most))
		}
		return fault.New(fault.ErrRefused, "only the agent %q can tear down %s; end that first, or use --force, "+
			"after which the teardown waits until the name is made again", name, strings.Join(needing, ", "))
	})
}

func findAgent(tx *store.Tx, space, name string) (store.Agent, error) {
	agent, err := tx.Agent(space, name)
	return agent, access.NotFound(err, "agent", name, "agent")
}

func checkAgentName(name string) error {
	if name == Local {
		return fault.Field("name", "local is the name of the agent that is built into the server; choose another")
	}
	return validate.Name("an agent", name)
}
