package engine

import (
	"context"
	"errors"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// AgentSession is the engine as one agent sees it. Every call may be repeated.
type AgentSession struct {
	engine *Engine
	// space and token are empty for the built-in agent, which serves every space.
	space, name, token string
}

// LocalSession returns the session of the agent that is built into the server.
func (e *Engine) LocalSession() *AgentSession { return &AgentSession{engine: e, name: LocalAgent} }

// report is an event that an agent causes: a call about one run, whose instance is in.
type report struct {
	event
	run store.Run
	in  *lifecycle.Instance
}

// report changes the environment of the open run that the token leases.
func (s *AgentSession) report(ctx context.Context, token string, apply func(report) error) error {
	return s.changeRun(ctx, token, s.openRun, apply)
}

// reportEvenLate is report for a run that may have been closed.
func (s *AgentSession) reportEvenLate(ctx context.Context, token string, apply func(report) error) error {
	return s.changeRun(ctx, token, s.anyRun, apply)
}

func (s *AgentSession) changeRun(ctx context.Context, token string, findRun func(*store.Tx, string) (store.Run, error), apply func(report) error) error {
	var run store.Run
	find := func(tx *store.Tx) (id string, err error) {
		run, err = findRun(tx, token)
		return run.EnvironmentID, err
	}
	_, err := s.engine.change(ctx, find, func(ev event) error {
		return apply(report{ev, run, ev.env.State.Instance(run.Grain)})
	})
	return err
}

// read looks at the open run that the token leases.
func (s *AgentSession) read(ctx context.Context, token string, look func(*store.Tx, store.Run) error) error {
	return s.engine.store.Read(ctx, func(tx *store.Tx) error {
		run, err := s.openRun(tx, token)
		if err != nil {
			return err
		}
		return look(tx, run)
	})
}

func (s *AgentSession) openRun(tx *store.Tx, token string) (store.Run, error) {
	run, err := s.anyRun(tx, token)
	if err == nil && run.Closed {
		err = grain.ErrLeaseGone
	}
	return run, err
}

func (s *AgentSession) anyRun(tx *store.Tx, token string) (store.Run, error) {
	run, err := tx.RunByToken(token)
	if errors.Is(err, store.ErrNotFound) || err == nil && !s.holds(run) {
		err = grain.ErrLeaseUnknown
	}
	return run, err
}

func (s *AgentSession) holds(run store.Run) bool {
	return run.Agent == s.name && (s.space == "" || run.Space == s.space)
}
