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

// describeRun joins the run's stored configuration with the secrets and outputs of this moment.
func describeRun(tx *store.Tx, run store.Run) (grain.Run, error) {
	f, err := readFacts(tx, run.EnvironmentID)
	if err != nil {
		return grain.Run{}, err
	}
	configuration, err := tx.Configuration(run.ConfigurationID)
	if err != nil {
		return grain.Run{}, err
	}
	in := f.env.State.Instance(run.Grain)
	order := grain.Run{
		ID: run.ID, EnvID: f.env.ID, Grain: run.Grain, Instance: run.InstanceID, Action: run.Action,
		Spec: configuration.Spec, Tools: configuration.Tools, Owned: in.Owned, PlanDigest: in.Gate.Digest,
		StateComplete: in.StateComplete, Secrets: f.secrets(),
	}
	if in.Scripted && run.Action == grain.Destroy {
		order.Outputs = f.instances[in.Name].Outputs
	}
	if order.Shell, err = tx.Shell(f.env.ID); err != nil || order.Spec.Kind != grain.Terragrunt {
		return order, err
	}
	order.Upstream, err = upstreamUnits(tx, f, in, order.Spec.Source.Snapshot)
	return order, err
}

// upstreamUnits lists the grains that an instance depends on, directly or not, in its own snapshot.
func upstreamUnits(tx *store.Tx, f facts, in *lifecycle.Instance, snapshot string) ([]grain.Unit, error) {
	distance := map[string]int{in.Name: 0}
	for queue := []string{in.Name}; len(queue) > 0; queue = queue[1:] {
		for _, name := range f.graph.Upstream(f.graph.Instance(queue[0])) {
			if _, seen := distance[name]; !seen {
				distance[name], queue = distance[queue[0]]+1, append(queue, name)
			}
		}
	}
	var units []grain.Unit
	for _, state := range f.env.State.Instances {
		other := f.instances[state.Name]
		if distance[other.Name] == 0 || !state.Owned {
			continue
		}
		configuration, err := tx.Configuration(other.ConfigurationID)
		if err != nil {
			return nil, err
		}
		if at := configuration.Spec.Source; at.Snapshot == snapshot {
			units = append(units, grain.Unit{Grain: other.Name, Path: at.Path, Distance: distance[other.Name], Outputs: other.Outputs})
		}
	}
	return units, nil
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
