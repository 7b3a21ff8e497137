package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// windDown is what an agent needs, beyond a run's timeout and grace, to have surely stopped its tools.
const windDown = 5 * time.Minute

// AgentSession is the engine as one agent sees it. Every call may be repeated.
type AgentSession struct {
	engine *Engine
	name   string
}

// Agent returns the session of the named agent.
func (e *Engine) Agent(name string) *AgentSession { return &AgentSession{e, name} }

// Claim waits for a run, and leases it.
func (s *AgentSession) Claim(ctx context.Context, requestID string) (lease grain.Lease, err error) {
	if requestID == "" {
		return lease, grain.Refuse("a claim needs a request id")
	}
	for lease.Token == "" && err == nil {
		err = s.engine.changes.await(ctx, queueTopic, time.Minute, func() (done bool, err error) {
			if lease, err = s.claim(ctx, requestID); errors.Is(err, errNoRun) {
				return false, nil
			}
			return true, err
		})
	}
	return lease, err
}

var errNoRun = errors.New("no run waits")

func (s *AgentSession) claim(ctx context.Context, requestID string) (grain.Lease, error) {
	lease := grain.Lease{Duration: s.engine.config.Lease}
	var run store.Run
	next := func(tx *store.Tx) (id string, err error) {
		if run, err = tx.RunByRequest(s.name, requestID); errors.Is(err, store.ErrNotFound) {
			run, err = tx.NextRun(s.name)
		}
		if errors.Is(err, store.ErrNotFound) {
			err = errNoRun
		}
		return run.EnvironmentID, err
	}
	_, _, err := s.engine.commit(ctx, next, func(ev event) (err error) {
		if lease.Run, err = describeRun(ev.tx, run); err != nil {
			return err
		}
		// A repeated claim may be a late one, whose run is under way with the token that it has.
		if lease.Token, err = ev.tx.LeaseToken(run); err != nil {
			return err
		} else if lease.Token == "" {
			lease.Token = rand.Text()
		}
		deadline := ev.now.Add(lease.Run.Spec.Timeout + grain.Grace + windDown)
		ev.env.State.Instance(run.Grain).Claim(ev.now.Add(lease.Duration), deadline)
		return ev.tx.SetClaimed(run, requestID, lease.Token, ev.now)
	})
	if err != nil {
		return grain.Lease{}, err
	}
	return lease, nil
}

// Renew extends a lease, and then waits for a cancel until the next renewal is due.
func (s *AgentSession) Renew(ctx context.Context, token string) (orders grain.Orders, err error) {
	lease := s.engine.config.Lease
	envID, err := s.report(ctx, token, func(r report) error {
		r.in.Run.LeaseUntil = r.now.Add(lease)
		return nil
	})
	if err != nil {
		return orders, err
	}
	err = s.engine.changes.await(ctx, envID, lease/3, func() (bool, error) {
		err := s.read(ctx, token, func(_ *store.Tx, run store.Run) error {
			orders.Cancel = run.Cancel
			return nil
		})
		return orders.Cancel, err
	})
	return orders, err
}

// report is an event about an open run.
type report struct {
	event
	run store.Run
	in  *lifecycle.Instance
}

// report changes the environment of the open run that the token leases.
func (s *AgentSession) report(ctx context.Context, token string, apply func(report) error) (envID string, err error) {
	var run store.Run
	find := func(tx *store.Tx) (id string, err error) {
		run, err = s.openRun(tx, token)
		return run.EnvironmentID, err
	}
	return s.engine.change(ctx, find, func(ev event) error {
		return apply(report{ev, run, ev.env.State.Instance(run.Grain)})
	})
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
	if errors.Is(err, store.ErrNotFound) || err == nil && run.Agent != s.name {
		err = grain.ErrLeaseGone
	}
	return run, err
}
