package agents

import (
	"context"
	"fmt"
	"slices"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/store"
)

// waitReason says why no agent takes from a queue, or is empty if one is about to.
func waitReason(fleet Fleet, online Pool, queue store.Queue) string {
	who, candidates := queue.Agent, online.Named(queue.Agent)
	switch names := fleet.Names(); {
	case who == Local && !fleet.builtIn:
		return "local is offline, since the server runs with --no-agent"
	case who != "" && !slices.Contains(names, who):
		return fmt.Sprintf("%s was removed; an admin brings it back with `torq agent create`", who)
	case len(names) == 0:
		return "this space has none; an admin makes one with `torq agent create`"
	case who == "" && fleet.only() != "":
		who, candidates = fleet.only(), online.Named(fleet.only())
	case who == "":
		who, candidates = "every agent", online.where(func(process store.Process) bool { return process.Agent != Local })
	}
	// A grain that is pinned to an agent ignores its selectors if no process of that agent matches them any more.
	if matching := candidates.Matching(queue.Selectors); len(queue.Selectors) > 0 && (len(matching) > 0 || !queue.Pinned) {
		switch {
		case len(matching) > 0 && who == "every agent":
			who += " with " + describeLabels(queue.Selectors)
		case len(matching) > 0 || len(candidates) == 0 && who != "every agent":
		case queue.Agent == "":
			return fmt.Sprintf("any with %s is offline", describeLabels(queue.Selectors))
		default:
			return fmt.Sprintf("any process of %s with %s is offline", who, describeLabels(queue.Selectors))
		}
		candidates = matching
	}
	if status := candidates.status(); status != statusOnline {
		return who + " is " + status
	}
	return ""
}

// RefreshWaits updates the reasons why queued runs wait, and wakes those who watch their environments.
func (s *Service) RefreshWaits(ctx context.Context) error {
	stale, err := access.InTx(ctx, s.DB.Read, func(tx *store.Tx) ([]store.Wait, error) { return s.changedWaits(tx, "") })
	if err != nil || len(stale) == 0 {
		return err
	}
	changed, err := access.InTx(ctx, s.DB.Write, func(tx *store.Tx) ([]string, error) {
		changed, err := s.UpdateWaits(tx, "")
		for i := 0; i < len(changed) && err == nil; i++ {
			err = tx.AdvanceSequence(changed[i])
		}
		return changed, err
	})
	for _, id := range changed {
		s.Changes.Publish(id)
	}
	return err
}

// UpdateWaits records why the queued runs of one environment wait, or with "" of all. It returns the ids of the
// environments that it changed.
func (s *Service) UpdateWaits(tx *store.Tx, envID string) (changed []string, err error) {
	waits, err := s.changedWaits(tx, envID)
	for _, wait := range waits {
		ids, err := tx.SetObstacle(envID, wait)
		if err != nil {
			return nil, err
		}
		changed = append(changed, ids...)
	}
	return slices.Compact(slices.Sorted(slices.Values(changed))), err
}

func (s *Service) changedWaits(tx *store.Tx, envID string) (changed []store.Wait, err error) {
	waits, err := tx.Waits(envID)
	if err != nil {
		return nil, err
	}
	fleets, pools := map[string]Fleet{}, map[string]Pool{}
	for _, wait := range waits {
		if _, known := fleets[wait.Space]; !known {
			if fleets[wait.Space], err = s.ReadFleet(tx, wait.Space); err != nil {
				return nil, err
			} else if pools[wait.Space], err = s.OnlineProcesses(tx, wait.Space); err != nil {
				return nil, err
			}
		}
		if now := waitReason(fleets[wait.Space], pools[wait.Space], wait.Queue); now != wait.Obstacle {
			changed = append(changed, store.Wait{Queue: wait.Queue, Obstacle: now})
		}
	}
	return changed, nil
}
