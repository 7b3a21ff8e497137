package engine

import (
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
)

// randomValues holds one blueprint's random values still, through all of an environment's revisions. Nothing
// is forgotten, so a rollback finds the values that it had.
type randomValues struct {
	reader *spaceReader
	// group is the instance that nests the blueprint.
	group string
}

func (m randomValues) Recall(key string) (blueprint.Value, bool) {
	value, known := m.reader.storedRandom[m.group+"\n"+key]
	if !known {
		value, known = m.reader.newRandom[m.group+"\n"+key]
	}
	return blueprint.Value(value), known
}

func (m randomValues) Keep(key string, value blueprint.Value) {
	m.reader.newRandom[m.group+"\n"+key] = grain.Value(value)
}

// saveRandomValues lets the first stored value of each key stand.
func (r *spaceReader) saveRandomValues(ev event) error {
	if len(r.newRandom) == 0 {
		return nil
	}
	stored, err := ev.tx.RandomValues(ev.env.ID)
	if err != nil {
		return err
	}
	return ev.tx.SetRandomValues(ev.env.ID, merged(r.newRandom, stored))
}
