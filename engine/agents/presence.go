package agents

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/validate"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

const (
	// MaxIDLength bounds the ids and the version that an agent sends.
	MaxIDLength = 128
	// forgetProcessAfter is when the record of a process that vanished is removed.
	forgetProcessAfter = time.Hour
)

// FindByToken returns the agent that a token belongs to, or an ErrUnknownCaller.
func FindByToken(tx *store.Tx, token string) (store.Agent, error) {
	agent, err := tx.AgentByToken(token)
	if errors.Is(err, store.ErrNotFound) {
		err = fault.New(fault.ErrUnknownCaller, "the token is wrong or revoked, or is not an agent's; set TORQ_TOKEN to one from `torq agent create`")
	}
	return agent, err
}

// Announce records that a process of a remote agent is online, for one lease from now.
func (s *Service) Announce(ctx context.Context, token string, presence grain.Presence) (grain.Welcome, error) {
	welcome := grain.Welcome{Lease: s.Lease}
	err := s.DB.Write(ctx, func(tx *store.Tx) error {
		agent, err := FindByToken(tx, token)
		if err != nil {
			return err
		} else if err := checkPresence(agent, presence); err != nil {
			return err
		} else if welcome.Labels, err = labelsOfProcess(tx, agent, presence); err != nil {
			return err
		}
		welcome.Space = agent.Space
		if welcome.Account, err = tx.Setting("account id", rand.Text()); err != nil {
			return err
		}
		err = tx.SaveProcess(agent.Space, store.Process{
			Agent: agent.Name, ID: presence.Process, Version: presence.Version, Labels: welcome.Labels,
			MaxRuns: presence.MaxRuns, Draining: presence.Draining, SeenAt: s.DB.Now(),
			Unconfined: fmt.Sprintf("%.*s", validate.MaxDescription, presence.Unconfined),
		})
		if err != nil {
			return err
		}
		var gone string
		if presence.Gone {
			gone = presence.Process
		}
		return tx.RemoveProcesses(agent.Space, agent.Name, gone, s.DB.Now().Add(-forgetProcessAfter-s.Lease))
	})
	return welcome, err
}

func checkPresence(agent store.Agent, presence grain.Presence) error {
	switch err := checkAgentLabels(presence.Labels); {
	case presence.Agent != agent.Name:
		return grain.Refuse("the token is that of the agent %q, and not %.120q; correct --name or TORQ_TOKEN", agent.Name, presence.Agent)
	case err != nil:
		return grain.Refuse("%v", err)
	case presence.Process == "" || max(len(presence.Process), len(presence.Version)) > MaxIDLength || presence.MaxRuns < 1:
		return grain.Refuse("a process needs an id and a version of up to %d bytes, and room for a run", MaxIDLength)
	}
	return nil
}

// labelsOfProcess returns the labels that a process asks for, or all of its agent's if it asks for none. A label that
// the agent lacks is an error for a new process. A running one only loses it, since a refusal would interrupt its runs.
func labelsOfProcess(tx *store.Tx, agent store.Agent, presence grain.Presence) ([]string, error) {
	asked := sortedLabels(presence.Labels)
	if len(asked) == 0 {
		return agent.Labels, nil
	}
	missing := slices.DeleteFunc(slices.Clone(asked), func(label string) bool { return slices.Contains(agent.Labels, label) })
	if len(missing) == 0 {
		return asked, nil
	}
	_, err := tx.Process(agent.Space, agent.Name, presence.Process)
	if errors.Is(err, store.ErrNotFound) {
		err = grain.Refuse("the agent %q was not given %s; leave out --label, or have an admin run `torq agent set` with --label %s",
			agent.Name, describeLabels(missing), strings.Join(sortedLabels(slices.Concat(agent.Labels, missing)), ","))
	}
	return intersect(agent.Labels, asked), err
}

// Pool is a set of agent processes that are online.
type Pool []store.Process

// OnlineProcesses returns the online processes of all a space's agents. The built-in agent is online as long as the server is.
func (s *Service) OnlineProcesses(tx *store.Tx, space string) (Pool, error) {
	online, err := tx.Processes(space, s.DB.Now().Add(-s.Lease))
	if err != nil || s.NoAgent {
		return online, err
	}
	runs, err := tx.CountHeld(Local)
	return append(online, store.Process{Agent: Local, MaxRuns: s.MaxRuns, Unconfined: s.Unconfined, Runs: runs}), err
}

func (p Pool) where(keep func(store.Process) bool) Pool {
	return slices.DeleteFunc(slices.Clone(p), func(process store.Process) bool { return !keep(process) })
}

// Named returns the processes of one agent.
func (p Pool) Named(agent string) Pool {
	return p.where(func(process store.Process) bool { return process.Agent == agent })
}

// Matching returns the processes that have the labels and are not draining.
func (p Pool) Matching(selectors []string) Pool {
	return p.where(func(process store.Process) bool { return !process.Draining && HasAll(process.Labels, selectors) })
}

const statusOnline = "online"

func (p Pool) status() string {
	hasRoom := func(process store.Process) bool { return process.MaxRuns == 0 || process.Runs < process.MaxRuns }
	switch taking := p.Matching(nil); {
	case len(p) == 0:
		return "offline"
	case len(taking) == 0:
		return "draining"
	case !slices.ContainsFunc(taking, hasRoom):
		return "busy"
	}
	return statusOnline
}
