package engine

import (
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
)

// memory holds one blueprint's random values still, through all of an environment's revisions. Nothing
// is forgotten, so a rollback finds the values that it had.
type memory struct {
	reader *reader
	// group is the instance that nests the blueprint.
	group string
}

func (m memory) Recall(key string) (blueprint.Value, bool) {
	value, known := m.reader.memory[m.group+"\n"+key]
	if !known {
		value, known = m.reader.made[m.group+"\n"+key]
	}
	return blueprint.Value(value), known
}

func (m memory) Keep(key string, value blueprint.Value) {
	m.reader.made[m.group+"\n"+key] = grain.Value(value)
}

// keepMemory lets the first stored value of each key stand.
func (r *reader) keepMemory(ev event) error {
	if len(r.made) == 0 {
		return nil
	}
	stored, err := ev.tx.Memory(ev.env.ID)
	if err != nil {
		return err
	}
	return ev.tx.SetMemory(ev.env.ID, merged(r.made, stored))
}
