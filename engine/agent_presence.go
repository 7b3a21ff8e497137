package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

const (
	// maxID bounds the texts that an agent makes up.
	maxID = 128
	// forgetProcess is when the record goes of a process that never said that it left.
	forgetProcess = time.Hour
)

// AuthenticateAgent returns the session of the remote agent that a token stands for.
func (e *Engine) AuthenticateAgent(ctx context.Context, token string) (session *AgentSession, err error) {
	err = e.store.Read(ctx, func(tx *store.Tx) error {
		agent, err := agentByToken(tx, token)
		if err == nil {
			session = &AgentSession{e, agent.Space, agent.Name, token}
		}
		return err
	})
	return session, err
}

func agentByToken(tx *store.Tx, token string) (store.Agent, error) {
	agent, err := tx.AgentByToken(token)
	if errors.Is(err, store.ErrNotFound) {
		err = failure(ErrUnknownCaller, "the token is wrong or revoked, or is not an agent's; set TORQ_TOKEN to one from `torq agent create`")
	}
	return agent, err
}

// Announce records that a process of a remote agent is there, for one lease from now.
func (s *AgentSession) Announce(ctx context.Context, presence grain.Presence) (grain.Welcome, error) {
	e := s.engine
	welcome := grain.Welcome{Space: s.space, Lease: e.config.Lease}
	err := e.store.Write(ctx, func(tx *store.Tx) error {
		agent, err := agentByToken(tx, s.token)
		if err != nil {
			return err
		} else if err := checkPresence(agent, presence); err != nil {
			return err
		} else if welcome.Labels, err = labelsOfProcess(tx, agent, presence); err != nil {
			return err
		}
		if welcome.Account, err = tx.Setting("account id", rand.Text()); err != nil {
			return err
		}
		err = tx.SaveProcess(s.space, store.Process{
			Agent: s.name, ID: presence.Process, Version: presence.Version, Labels: welcome.Labels,
			MaxRuns: presence.MaxRuns, Draining: presence.Draining, SeenAt: e.now(), Unconfined: fmt.Sprintf("%.*s", maxDescription, presence.Unconfined),
		})
		var gone string
		if presence.Gone {
			gone = presence.Process
		}
		return errors.Join(err, tx.RemoveProcesses(s.space, s.name, gone, e.now().Add(-forgetProcess-e.config.Lease)))
	})
	return welcome, err
}

func checkPresence(agent store.Agent, presence grain.Presence) error {
	switch err := checkAgentLabels(presence.Labels); {
	case presence.Agent != agent.Name:
		return grain.Refuse("the token is that of the agent %q, and not %.120q; correct --name or TORQ_TOKEN", agent.Name, presence.Agent)
	case err != nil:
		return grain.Refuse("%v", err)
	case presence.Process == "" || max(len(presence.Process), len(presence.Version)) > maxID || presence.MaxRuns < 1:
		return grain.Refuse("a process needs an id and a version of up to %d bytes, and room for a run", maxID)
	}
	return nil
}

// labelsOfProcess are all of its agent's, or those of them that it asks for. One that starts is refused a label which the
// agent was not given. One that is running only loses it, since a refusal would interrupt its runs.
func labelsOfProcess(tx *store.Tx, agent store.Agent, presence grain.Presence) ([]string, error) {
	asked := tidyLabels(presence.Labels)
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
			agent.Name, theLabels(missing), strings.Join(tidyLabels(slices.Concat(agent.Labels, missing)), ","))
	}
	return among(agent.Labels, asked), err
}

// pool is a set of agent processes that are online.
type pool []store.Process

// readPools returns the online processes of all a space's agents. The built-in agent is online as long as the server is.
func (e *Engine) readPools(tx *store.Tx, space string) (pool, error) {
	online, err := tx.Processes(space, e.now().Add(-e.config.Lease))
	if err != nil || e.config.NoAgent {
		return online, err
	}
	runs, err := tx.CountHeld(LocalAgent)
	return append(online, store.Process{Agent: LocalAgent, MaxRuns: e.config.MaxRuns, Unconfined: e.config.Unconfined, Runs: runs}), err
}

func (p pool) where(keep func(store.Process) bool) pool {
	return slices.DeleteFunc(slices.Clone(p), func(process store.Process) bool { return !keep(process) })
}

func (p pool) named(agent string) pool {
	return p.where(func(process store.Process) bool { return process.Agent == agent })
}

// matching leaves out those that drain, since they take nothing.
func (p pool) matching(selectors []string) pool {
	return p.where(func(process store.Process) bool { return !process.Draining && hasAll(process.Labels, selectors) })
}

const statusOnline = "online"

func (p pool) status() string {
	hasRoom := func(process store.Process) bool { return process.MaxRuns == 0 || process.Runs < process.MaxRuns }
	switch taking := p.matching(nil); {
	case len(p) == 0:
		return "offline"
	case len(taking) == 0:
		return "draining"
	case !slices.ContainsFunc(taking, hasRoom):
		return "busy"
	}
	return statusOnline
}
