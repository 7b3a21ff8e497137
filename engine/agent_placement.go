package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/store"
)

// fleet is the agents that a space's grains may run on.
type fleet struct {
	builtIn bool
	remote  []store.Agent
}

func (e *Engine) readFleet(tx *store.Tx, space string) (fleet, error) {
	remote, err := tx.Agents(space)
	return fleet{!e.config.NoAgent, remote}, err
}

// names are what an input of type agent may be.
func (f fleet) names() []string {
	var names []string
	for _, agent := range f.remote {
		names = append(names, agent.Name)
	}
	if f.builtIn {
		names = append(names, LocalAgent)
	}
	return names
}

// only names the one agent that takes the grains which name none. It is empty if there are several, or none.
func (f fleet) only() string {
	if names := f.names(); len(f.remote) <= 1 && len(names) > 0 {
		return names[0]
	}
	return ""
}

// withDefault makes the only agent the default of an input of type agent, unless that has a default or does not allow it.
func (f fleet) withDefault(input blueprint.Input) blueprint.Input {
	only := f.only()
	allowed := len(input.AllowedValues) == 0 || slices.Contains(input.AllowedValues, only)
	if input.Type == blueprint.InputAgent && input.Default == nil && only != "" && allowed {
		name, _ := json.Marshal(only)
		input.Default = &blueprint.Value{JSON: name}
	}
	return input
}

// place checks where a grain asks to run, and returns what to store. An agent that is offline will do.
func (f fleet) place(asked store.Placement) (store.Placement, error) {
	asked.Selectors = tidyLabels(asked.Selectors)
	names := f.names()
	couldMatch := func(agent store.Agent) bool {
		return (asked.Agent == "" || asked.Agent == agent.Name) && hasAll(agent.Labels, asked.Selectors)
	}
	switch {
	case len(fmt.Sprintf("%+q", asked.Selectors)) > maxIndexed:
		return asked, errors.New("its selectors are past the limit of 2,000 bytes in all")
	case len(names) == 0 && asked.Agent == "":
		return asked, errors.New("this space has no agent to run on; an admin makes one with `torq agent create`")
	case len(names) == 0:
		return asked, fmt.Errorf("unknown agent %q; this space has none, until an admin makes one with `torq agent create`", asked.Agent)
	case asked.Agent != "" && !slices.Contains(names, asked.Agent):
		return asked, fmt.Errorf("unknown agent %q; this space has: %s (--agent runs every grain on one of them)", asked.Agent, strings.Join(names, ", "))
	case len(asked.Selectors) == 0 || slices.ContainsFunc(f.remote, couldMatch):
		return asked, nil
	case asked.Agent != "":
		return asked, fmt.Errorf("the agent %q does not have %s; an admin gives labels with `torq agent set`, and --agent runs every grain on another", asked.Agent, theLabels(asked.Selectors))
	}
	return asked, fmt.Errorf("no agent of this space has %s; an admin gives labels with `torq agent set`, and --agent runs every grain on one agent", theLabels(asked.Selectors))
}

// couldTake says whether runs that wait for a placement are for an agent, once it is online.
func (f fleet) couldTake(agent store.Agent, asked store.Placement) bool {
	if asked.Agent != "" {
		return asked.Agent == agent.Name
	}
	return hasAll(agent.Labels, asked.Selectors) && (agent.Name != LocalAgent || len(f.remote) == 0)
}

// among keeps those of some labels that are allowed.
func among(allowed, labels []string) []string {
	return slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return !slices.Contains(allowed, label) })
}

// tidyLabels gives equal sets one spelling.
func tidyLabels(labels []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(labels))), func(label string) bool { return label == "" })
}

func hasAll(labels, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(labels, label) })
}

func theLabels(labels []string) string {
	if len(labels) == 1 {
		return "the label " + labels[0]
	}
	return "the labels " + strings.Join(labels, ", ")
}
