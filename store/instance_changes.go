package store

import (
	"cmp"
	"maps"
	"slices"
)

// An event changes few of an environment's instances, so a load reads only those and takes the rest from an earlier one.
// The database says which they are, whichever server changed them: every write stamps the instance with the environment's
// next sequence.

const stamp = `changed_at = (SELECT sequence + 1 FROM environments WHERE id = instances.environment_id)`

// updateInstance is the way to change an instance's row. The arguments are those of the assignments.
func (t *Tx) updateInstance(id, assignments string, args ...any) error {
	t.touched = slices.DeleteFunc(t.touched, func(touched string) bool { return touched == id })
	return t.exec(`UPDATE instances SET `+assignments+`, `+stamp+` WHERE id = ?`, append(args, id)...)
}

// touchInstance goes with a change to what a load joins to an instance: its open run, or its configuration's tools.
// The stamp waits, since an update of the instance mostly follows.
func (t *Tx) touchInstance(id string) { t.touched = append(t.touched, id) }

func (t *Tx) stampTouched() error {
	touched := slices.Compact(t.touched)
	t.touched = nil
	for _, id := range touched {
		if err := t.exec(`UPDATE instances SET `+stamp+` WHERE id = ?`, id); err != nil {
			return err
		}
	}
	return nil
}

// listing is one environment's instances at a sequence. It is shared, so nothing changes it or what it points to.
type listing[T any] struct {
	sequence int64
	ids      []string
	items    []*T
	// places has the index of each name.
	places map[string]int
	// sizes are about the bytes of each item, and size is their sum.
	sizes []int
	size  int
}

// rowMark is the part of a row that says where it goes in a listing.
type rowMark struct {
	ID, Name  string
	Position  int
	ChangedAt int64
}

const selectMark = `SELECT i.id, i.name, i.position, i.changed_at, `

// changedSince ends a query of instances, i. Its arguments are an environment's id and a sequence.
const changedSince = ` WHERE i.environment_id = ? AND i.changed_at > ?`

// change is an instance as it has just been read.
type change[T any] struct {
	rowMark
	item *T
	size int
}

// listInstances returns the instances of an environment that is at a sequence. read gives those that changed after another.
func listInstances[T any](t *Tx, known *listings[T], envID string, sequence int64, read func(after int64) ([]change[T], error)) (listing[T], error) {
	if err := t.stampTouched(); err != nil {
		return listing[T]{}, err
	}
	last, ok := known.get(envID)
	// A reader may see an earlier moment than the last load did.
	if !ok || last.sequence > sequence {
		last = listing[T]{sequence: -1}
	}
	changes, err := read(last.sequence)
	if err != nil {
		return listing[T]{}, err
	}
	next := last.with(changes)
	next.sequence = sequence
	// A change that no sequence counts yet would reach readers who must not see it.
	if !slices.ContainsFunc(changes, func(c change[T]) bool { return c.ChangedAt > sequence }) {
		t.keepAfterCommit(func() { known.keep(envID, next) })
	}
	return next, nil
}

// with returns a copy that has the changes. No instance is ever removed or renamed, and a new one comes last.
func (l listing[T]) with(changes []change[T]) listing[T] {
	if len(changes) == 0 {
		return l
	}
	slices.SortFunc(changes, func(a, b change[T]) int { return cmp.Compare(a.Position, b.Position) })
	l.items, l.sizes = slices.Clone(l.items), slices.Clone(l.sizes)
	if _, known := l.places[changes[len(changes)-1].Name]; !known {
		places := make(map[string]int, len(l.places)+len(changes))
		maps.Copy(places, l.places)
		l.ids, l.places = slices.Clone(l.ids), places
	}
	for _, c := range changes {
		at, known := l.places[c.Name]
		if !known {
			at, l.places[c.Name] = len(l.items), len(l.items)
			l.ids, l.items, l.sizes = append(l.ids, c.ID), append(l.items, nil), append(l.sizes, 0)
		}
		l.size += c.size - l.sizes[at]
		l.items[at], l.sizes[at] = c.item, c.size
	}
	return l
}

// SkipCache is for a transaction that passes over many environments, which would only push out those that are at work.
func (t *Tx) SkipCache() { t.keepsNoLoads = true }

// keepAfterCommit has a load serve later transactions.
func (t *Tx) keepAfterCommit(keep func()) {
	if !t.keepsNoLoads {
		t.loads = append(t.loads, keep)
	}
}
