package agents

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	// A grain that is pinned to a pool does without labels that none of the pool has any more.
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

// RefreshWaits brings up to date what queued runs say is in their way, and tells those who follow them.
func (s *Service) RefreshWaits(ctx context.Context) error {
	var stale []store.Wait
	err := s.DB.Read(ctx, func(tx *store.Tx) (err error) {
		stale, err = s.changedWaits(tx, "")
		return err
	})
	if err != nil || len(stale) == 0 {
		return err
	}
	var changed []string
	err = s.DB.Write(ctx, func(tx *store.Tx) (err error) {
		changed, err = s.UpdateWaits(tx, "")
		for _, id := range changed {
			err = errors.Join(err, tx.AdvanceSequence(id))
		}
		return err
	})
	for _, id := range changed {
		s.Changes.Publish(id)
	}
	return err
}

// UpdateWaits is for one environment, or with no id for all. It returns those that it changed.
func (s *Service) UpdateWaits(tx *store.Tx, envID string) (changed []string, err error) {
	waits, err := s.changedWaits(tx, envID)
	for _, wait := range waits {
		ids, failed := tx.SetObstacle(envID, wait)
		changed, err = append(changed, ids...), errors.Join(err, failed)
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
