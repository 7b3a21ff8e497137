package agents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/internal/validate"
	"github.com/torq-env/torq/store"
)

// Fleet is the agents that a space's grains may run on.
type Fleet struct {
	builtIn bool
	remote  []store.Agent
}

func (s *Service) ReadFleet(tx *store.Tx, space string) (Fleet, error) {
	remote, err := tx.Agents(space)
	return Fleet{!s.NoAgent, remote}, err
}

// Names lists the agents, which are the allowed values of an input of type agent.
func (f Fleet) Names() (names []string) {
	for _, agent := range f.remote {
		names = append(names, agent.Name)
	}
	if f.builtIn {
		names = append(names, Local)
	}
	return names
}

// only names the agent for grains that name none: the only remote one, or else the built-in one. It is "" if there is
// no single choice.
func (f Fleet) only() string {
	if names := f.Names(); len(f.remote) <= 1 && len(names) > 0 {
		return names[0]
	}
	return ""
}

// WithDefault makes the only agent the default of an input of type agent, unless that has a default or does not allow it.
func (f Fleet) WithDefault(input blueprint.Input) blueprint.Input {
	only := f.only()
	allowed := len(input.AllowedValues) == 0 || slices.Contains(input.AllowedValues, only)
	if input.Type == blueprint.InputAgent && input.Default == nil && only != "" && allowed {
		name, _ := json.Marshal(only)
		input.Default = &blueprint.Value{JSON: name}
	}
	return input
}

// Place checks where a grain asks to run, and returns the placement to store. The agent need not be online.
func (f Fleet) Place(asked store.Placement) (store.Placement, error) {
	asked.Selectors = sortedLabels(asked.Selectors)
	names := f.Names()
	couldMatch := func(agent store.Agent) bool {
		return (asked.Agent == "" || asked.Agent == agent.Name) && HasAll(agent.Labels, asked.Selectors)
	}
	switch {
	case len(fmt.Sprintf("%+q", asked.Selectors)) > validate.MaxIndexed:
		return asked, errors.New("its selectors are past the limit of 2,000 bytes in all")
	case len(names) == 0 && asked.Agent == "":
		return asked, errors.New("this space has no agent to run on; an admin makes one with `torq agent create`")
	case len(names) == 0:
		return asked, fmt.Errorf("unknown agent %q; this space has none, until an admin makes one with `torq agent create`", asked.Agent)
	case asked.Agent != "" && !slices.Contains(names, asked.Agent):
		return asked, fmt.Errorf("unknown agent %q; this space has: %s (--agent runs every grain on one of them)",
			asked.Agent, strings.Join(names, ", "))
	case len(asked.Selectors) == 0 || slices.ContainsFunc(f.remote, couldMatch):
		return asked, nil
	case asked.Agent != "":
		return asked, fmt.Errorf("the agent %q does not have %s; an admin gives labels with `torq agent set`, "+
			"and --agent runs every grain on another", asked.Agent, describeLabels(asked.Selectors))
	}
	return asked, fmt.Errorf("no agent of this space has %s; an admin gives labels with `torq agent set`, "+
		"and --agent runs every grain on one agent", describeLabels(asked.Selectors))
}

// couldTake says whether runs that wait for a placement are for an agent, once it is online.
func (f Fleet) couldTake(agent store.Agent, asked store.Placement) bool {
	if asked.Agent != "" {
		return asked.Agent == agent.Name
	}
	return HasAll(agent.Labels, asked.Selectors) && (agent.Name != Local || len(f.remote) == 0)
}

func intersect(allowed, labels []string) []string {
	return slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return !slices.Contains(allowed, label) })
}

// sortedLabels sorts labels, and drops duplicates and empty ones.
func sortedLabels(labels []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(labels))), func(label string) bool { return label == "" })
}

func HasAll(labels, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(labels, label) })
}

func describeLabels(labels []string) string {
	if len(labels) == 1 {
		return "the label " + labels[0]
	}
	return "the labels " + strings.Join(labels, ", ")
}

const maxAgentLabels = 64

var agentLabel = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:=/@+-]*$`)

func checkAgentLabels(labels []string) error {
	if len(labels) > maxAgentLabels {
		return fmt.Errorf("an agent may have %d labels, and not %d", maxAgentLabels, len(labels))
	}
	for _, label := range labels {
		if !agentLabel.MatchString(label) || utf8.RuneCountInString(label) > validate.MaxName {
			return fmt.Errorf("%.120q cannot be a label; use up to 100 letters, digits and _ . : = / @ + -, with a letter or digit first", label)
		}
	}
	return nil
}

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
