package engine

import (
	"context"
	"crypto/rand"
	"errors"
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
	welcome := grain.Welcome{Space: s.space, Labels: tidyLabels(presence.Labels), Lease: e.config.Lease}
	err := e.store.Write(ctx, func(tx *store.Tx) error {
		agent, err := agentByToken(tx, s.token)
		if err != nil {
			return err
		} else if err := checkPresence(agent, presence); err != nil {
			return err
		}
		if len(welcome.Labels) == 0 {
			welcome.Labels = agent.Labels
		}
		if welcome.Account, err = tx.Setting("account id", rand.Text()); err != nil {
			return err
		}
		err = tx.SaveProcess(s.space, store.Process{
			Agent: s.name, ID: presence.Process, Version: presence.Version, Labels: welcome.Labels,
			MaxRuns: presence.MaxRuns, Draining: presence.Draining, SeenAt: e.now(),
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
	case len(agent.Labels) > 0 && !hasAll(agent.Labels, presence.Labels):
		return grain.Refuse("the token of %q may claim only %s; leave out --label to have just that", agent.Name, theLabels(agent.Labels))
	case presence.Process == "" || max(len(presence.Process), len(presence.Version)) > maxID || presence.MaxRuns < 1:
		return grain.Refuse("a process needs an id and a version of up to %d bytes, and room for a run", maxID)
	}
	return nil
}
