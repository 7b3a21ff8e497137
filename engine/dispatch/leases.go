package dispatch

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/internal/broadcast"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// maxRenewalWait is short of the time after which proxies cut a silent request.
const maxRenewalWait = 20 * time.Second

// Claim waits for a run for the built-in agent, and leases it.
func (s *Session) Claim(ctx context.Context, requestID string) (lease grain.Lease, err error) {
	for lease.Token == "" && err == nil {
		lease, err = s.Poll(ctx, s.service.Process, requestID, time.Minute)
	}
	return lease, err
}

// Poll leases a run to a process that has announced itself. The lease is zero if no run came before timeout ran out. A
// process that drains gets only what an earlier call with this request id was given.
func (s *Session) Poll(ctx context.Context, process, requestID string, timeout time.Duration) (lease grain.Lease, err error) {
	if requestID == "" || len(requestID) > agents.MaxIDLength {
		return lease, grain.Refuse("a claim needs a request id of up to %d bytes", agents.MaxIDLength)
	}
	err = s.service.Changes.Await(ctx, broadcast.QueueTopic, timeout, func() (done bool, err error) {
		// Most polls find nothing, and are not worth the write lock. One that follows a good claim is.
		if !s.service.claimedLast.Swap(false) {
			err = s.service.DB.Peek(ctx, func(tx *store.Tx) error {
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

func (s *Session) nextRun(tx *store.Tx, processID, requestID string) (run store.Run, err error) {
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
			run, err = tx.NextRun(s.space, s.name, func(queue store.Queue) (bool, error) { return s.canTake(tx, process, queue) })
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		err = errNoRun
	}
	return run, err
}

func (s *Session) canTake(tx *store.Tx, process store.Process, queue store.Queue) (bool, error) {
	switch {
	case s.space == "" && queue.Agent == "":
		others, err := tx.Agents(queue.Space)
		return len(others) == 0 && len(queue.Selectors) == 0, err
	case agents.HasAll(process.Labels, queue.Selectors):
		return true, nil
	case !queue.Pinned:
		return false, nil
	}
	pools, err := s.service.Agents.OnlineProcesses(tx, queue.Space)
	return len(pools.Named(s.name).Matching(queue.Selectors)) == 0, err
}

func (s *Session) claim(ctx context.Context, process, requestID string) (grain.Lease, error) {
	lease := grain.Lease{Duration: s.service.Lease}
	var run store.Run
	next := func(tx *store.Tx) (id string, err error) {
		run, err = s.nextRun(tx, process, requestID)
		return run.EnvironmentID, err
	}
	_, _, err := s.service.Envs.Commit(ctx, next, func(ev event.Event) (err error) {
		run.Agent = s.name
		if lease.Run, err = describeRun(ev.Tx, ev.Env, run); err != nil {
			return err
		}
		// A repeated claim may be a late one, whose run is under way with the token that it has.
		in := ev.Env.State.Instance(run.Grain)
		if !in.Run.Claimed() {
			lease.Token = rand.Text()
		} else if lease.Token, err = ev.Tx.LeaseToken(run); err != nil {
			return err
		}
		deadline := ev.Now.Add(lease.Run.Lifetime())
		in.Claim(ev.Now.Add(lease.Duration), deadline)
		return ev.Tx.SetClaimed(run, process, requestID, lease.Token, ev.Now)
	})
	if err != nil {
		return grain.Lease{}, err
	}
	s.service.claimedLast.Store(true)
	return s.service.addSecrets(ctx, run, lease)
}

// Renew extends a lease, and then waits for a cancel until the next renewal is due.
func (s *Session) Renew(ctx context.Context, token string) (orders grain.Orders, err error) {
	lease := s.service.Lease
	var run store.Run
	isCancelled := func() (bool, error) {
		err := s.service.DB.Peek(ctx, func(tx *store.Tx) (err error) {
			run, err = s.openRun(tx, token)
			return err
		})
		s.service.Envs.Downtime.RecordOutage(err)
		return run.Cancel, err
	}
	// The first renewal follows the claim at once, and is not worth a write.
	if _, err = isCancelled(); err == nil && !run.LeasedPast(s.service.DB.Now().Add(lease-lease/10)) {
		err = s.report(ctx, token, func(r report) error {
			r.Instance.Run.LeaseUntil = r.Now.Add(lease)
			return nil
		})
	}
	if err == nil {
		err = s.service.Changes.Await(ctx, run.ID, min(lease/3, maxRenewalWait), isCancelled)
	}
	return grain.Orders{Cancel: run.Cancel && err == nil}, err
}
