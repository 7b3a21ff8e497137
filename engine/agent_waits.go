package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/store"
)

// obstacle says why no agent takes from a queue, or is empty if one is about to.
func obstacle(f fleet, online pool, queue store.Queue) string {
	who, candidates := queue.Agent, online.named(queue.Agent)
	switch names := f.names(); {
	case who == LocalAgent && !f.builtIn:
		return "local is offline, since the server runs with --no-agent"
	case who != "" && !slices.Contains(names, who):
		return fmt.Sprintf("%s was removed; an admin brings it back with `torq agent create`", who)
	case len(names) == 0:
		return "this space has none; an admin makes one with `torq agent create`"
	case who == "" && f.only() != "":
		who, candidates = f.only(), online.named(f.only())
	case who == "":
		who, candidates = "every agent", online.where(func(process store.Process) bool { return process.Agent != LocalAgent })
	}
	// A grain that is pinned to a pool does without labels that none of the pool has any more.
	if matching := candidates.matching(queue.Selectors); len(queue.Selectors) > 0 && (len(matching) > 0 || !queue.Pinned) {
		switch {
		case len(matching) > 0 && who == "every agent":
			who += " with " + theLabels(queue.Selectors)
		case len(matching) > 0 || len(candidates) == 0 && who != "every agent":
		case queue.Agent == "":
			return fmt.Sprintf("any with %s is offline", theLabels(queue.Selectors))
		default:
			return fmt.Sprintf("any process of %s with %s is offline", who, theLabels(queue.Selectors))
		}
		candidates = matching
	}
	if status := candidates.status(); status != statusOnline {
		return who + " is " + status
	}
	return ""
}

// queuesRuns is for a decision that has yet to be saved.
func queuesRuns(decision lifecycle.Decision) bool {
	for i := range decision.Next.Instances {
		if run := &decision.Next.Instances[i].Run; run.Open() && run.ID == "" {
			return true
		}
	}
	return false
}

// save stores a decision. A run that it queues says from the start what is in its way.
func (e *Engine) save(ev event, decision lifecycle.Decision) (queued bool, err error) {
	queued = queuesRuns(decision)
	if err = ev.tx.Save(ev.env, decision, ev.now); err == nil && queued {
		_, err = e.updateWaits(ev.tx, ev.env.ID)
	}
	return queued, err
}

// explainWaits brings up to date what queued runs say is in their way, and tells those who follow them.
func (e *Engine) explainWaits(ctx context.Context) error {
	var stale []store.Wait
	err := e.store.Read(ctx, func(tx *store.Tx) (err error) {
		stale, err = e.changedWaits(tx, "")
		return err
	})
	if err != nil || len(stale) == 0 {
		return err
	}
	var changed []string
	err = e.store.Write(ctx, func(tx *store.Tx) (err error) {
		changed, err = e.updateWaits(tx, "")
		for _, id := range changed {
			err = errors.Join(err, tx.AdvanceSequence(id))
		}
		return err
	})
	for _, id := range changed {
		e.changes.publish(id)
	}
	return err
}

// updateWaits is for one environment, or with no id for all. It returns those that it changed.
func (e *Engine) updateWaits(tx *store.Tx, envID string) (changed []string, err error) {
	waits, err := e.changedWaits(tx, envID)
	for _, wait := range waits {
		ids, failed := tx.SetObstacle(envID, wait)
		changed, err = append(changed, ids...), errors.Join(err, failed)
	}
	return slices.Compact(slices.Sorted(slices.Values(changed))), err
}

func (e *Engine) changedWaits(tx *store.Tx, envID string) (changed []store.Wait, err error) {
	waits, err := tx.Waits(envID)
	if err != nil {
		return nil, err
	}
	fleets, pools := map[string]fleet{}, map[string]pool{}
	for _, wait := range waits {
		if _, known := fleets[wait.Space]; !known {
			if fleets[wait.Space], err = e.readFleet(tx, wait.Space); err != nil {
				return nil, err
			} else if pools[wait.Space], err = e.readPools(tx, wait.Space); err != nil {
				return nil, err
			}
		}
		if now := obstacle(fleets[wait.Space], pools[wait.Space], wait.Queue); now != wait.Obstacle {
			changed = append(changed, store.Wait{Queue: wait.Queue, Obstacle: now})
		}
	}
	return changed, nil
}
