package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// windDown is what an agent needs, beyond a run's timeout and grace, to have surely stopped its tools.
const windDown = 5 * time.Minute

// maxRenewalWait is short of the time after which proxies cut a silent request.
const maxRenewalWait = 20 * time.Second

// Claim waits for a run for the built-in agent, and leases it.
func (s *AgentSession) Claim(ctx context.Context, requestID string) (lease grain.Lease, err error) {
	for lease.Token == "" && err == nil {
		lease, err = s.Poll(ctx, s.engine.config.Process, requestID, time.Minute)
	}
	return lease, err
}

// Poll leases a run to a process that has announced itself. The lease is zero if no run came before patience ran out. A
// process that drains gets only what an earlier call with this request id was given.
func (s *AgentSession) Poll(ctx context.Context, process, requestID string, patience time.Duration) (lease grain.Lease, err error) {
	if requestID == "" || len(requestID) > maxID {
		return lease, grain.Refuse("a claim needs a request id of up to %d bytes", maxID)
	}
	err = s.engine.changes.await(ctx, queueTopic, patience, func() (done bool, err error) {
		// Most polls find nothing, and are not worth the write lock. One that follows a good claim is.
		if !s.engine.claimedLast.Swap(false) {
			err = s.engine.store.Peek(ctx, func(tx *store.Tx) error {
				_, err := s.nextRun(tx, process, requestID)
				return err
			})
		}
		if err == nil {
			lease, err = s.claim(ctx, process, requestID)
		}
		if errors.Is(err, errNoRun) {
			return false, nil
		}
		return true, err
	})
	return lease, err
}

var errNoRun = errors.New("no run waits")

func (s *AgentSession) nextRun(tx *store.Tx, processID, requestID string) (run store.Run, err error) {
	var process store.Process
	if s.space != "" {
		// Its record goes when its token does, which ends a claim that was waiting.
		process, err = tx.Process(s.space, s.name, processID)
	}
	if err == nil {
		run, err = tx.RunByRequest(s.name, processID, requestID)
		if err == nil && !s.holds(run) {
			return run, grain.Refuse("the request id is in use; choose a random one")
		} else if errors.Is(err, store.ErrNotFound) && !process.Draining {
			run, err = tx.NextRun(s.space, s.name, func(queue store.Queue) (bool, error) { return s.takes(tx, process, queue) })
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		err = errNoRun
	}
	return run, err
}

func (s *AgentSession) takes(tx *store.Tx, process store.Process, queue store.Queue) (bool, error) {
	switch {
	case s.space == "" && queue.Agent == "":
		others, err := tx.Agents(queue.Space)
		return len(others) == 0 && len(queue.Selectors) == 0, err
	case hasAll(process.Labels, queue.Selectors):
		return true, nil
	case !queue.Pinned:
		return false, nil
	}
	pools, err := s.engine.readPools(tx, queue.Space)
	return len(pools.named(s.name).matching(queue.Selectors)) == 0, err
}

func (s *AgentSession) claim(ctx context.Context, process, requestID string) (grain.Lease, error) {
	lease := grain.Lease{Duration: s.engine.config.Lease}
	var run store.Run
	next := func(tx *store.Tx) (id string, err error) {
		run, err = s.nextRun(tx, process, requestID)
		return run.EnvironmentID, err
	}
	_, _, err := s.engine.commit(ctx, next, func(ev event) (err error) {
		run.Agent = s.name
		if lease.Run, err = describeRun(ev.tx, ev.env, run); err != nil {
			return err
		}
		// A repeated claim may be a late one, whose run is under way with the token that it has.
		in := ev.env.State.Instance(run.Grain)
		if !in.Run.Claimed() {
			lease.Token = rand.Text()
		} else if lease.Token, err = ev.tx.LeaseToken(run); err != nil {
			return err
		}
		deadline := ev.now.Add(lease.Run.Spec.Timeout + grain.Grace + windDown)
		in.Claim(ev.now.Add(lease.Duration), deadline)
		return ev.tx.SetClaimed(run, process, requestID, lease.Token, ev.now)
	})
	if err != nil {
		return grain.Lease{}, err
	}
	s.engine.claimedLast.Store(true)
	return s.engine.addSecrets(ctx, run, lease)
}

// Renew extends a lease, and then waits for a cancel until the next renewal is due.
func (s *AgentSession) Renew(ctx context.Context, token string) (orders grain.Orders, err error) {
	lease := s.engine.config.Lease
	var run store.Run
	isCancelled := func() (bool, error) {
		err := s.engine.store.Peek(ctx, func(tx *store.Tx) (err error) {
			run, err = s.openRun(tx, token)
			return err
		})
		s.engine.downtime.note(err)
		return run.Cancel, err
	}
	// The first renewal follows the claim at once, and is not worth a write.
	if _, err = isCancelled(); err == nil && !run.LeasedPast(s.engine.now().Add(lease-lease/10)) {
		err = s.report(ctx, token, func(r report) error {
			r.in.Run.LeaseUntil = r.now.Add(lease)
			return nil
		})
	}
	if err == nil {
		err = s.engine.changes.await(ctx, run.ID, min(lease/3, maxRenewalWait), isCancelled)
	}
	return grain.Orders{Cancel: run.Cancel && err == nil}, err
}
