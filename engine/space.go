package engine

import (
	"errors"
	"slices"

	"github.com/torq-env/torq/store"
)

// space is what a space offers to blueprints, at one moment.
type space struct {
	fleet        fleet
	repositories []store.Repository
}

func (e *Engine) readSpace(tx *store.Tx, name string) (s space, err error) {
	var fleetErr error
	s.fleet, fleetErr = e.readFleet(tx, name)
	s.repositories, err = tx.Repositories(name)
	return s, errors.Join(fleetErr, err)
}

func (s space) repository(name string) (store.Repository, bool) {
	at := slices.IndexFunc(s.repositories, func(r store.Repository) bool { return r.Name == name })
	if at < 0 {
		return store.Repository{}, false
	}
	return s.repositories[at], true
}
