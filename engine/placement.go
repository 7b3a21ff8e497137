package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/store"
)

// fleet is the agents that a space's grains may run on.
type fleet struct{ agents []string }

func (e *Engine) readFleet(_ *store.Tx, _ string) (fleet, error) { return fleet{e.config.Agents}, nil }

// names are what an input of type agent may be.
func (f fleet) names() []string { return f.agents }

// place checks where a grain asks to run, and returns what to store.
func (f fleet) place(asked store.Placement) (store.Placement, error) {
	if asked.Agent = cmp.Or(asked.Agent, LocalAgent); slices.Contains(f.agents, asked.Agent) && len(asked.Selectors) == 0 {
		return asked, nil
	}
	return asked, fmt.Errorf("unknown agent %q; this server has: %s (--agent runs every grain on one of them)",
		asked.Agent, cmp.Or(strings.Join(f.agents, ", "), "none"))
}
