package engine

import (
	"errors"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// spaceContents is what a space offers to blueprints, at one moment.
type spaceContents struct {
	fleet        fleet
	limits       store.Limits
	repositories []store.Repository
	params       map[string]grain.Value
	credentials  map[string]store.Credential
	// storedRandom has the random values of the environment that it was read for, if any.
	storedRandom map[string]grain.Value
}

func (e *Engine) readSpace(tx *store.Tx, name string) (s spaceContents, err error) {
	var fleetErr, limitsErr error
	s.limits, limitsErr = tx.Limits(name)
	s.fleet, fleetErr = e.readFleet(tx, name)
	s.repositories, err = tx.Repositories(name)
	return s, errors.Join(fleetErr, limitsErr, err, s.readSecrets(tx, name))
}

func (s *spaceContents) readSecrets(tx *store.Tx, name string) error {
	parameters, err := tx.Parameters(name)
	if err != nil {
		return err
	}
	s.params = make(map[string]grain.Value, len(parameters))
	for _, parameter := range parameters {
		s.params[parameter.Name] = textValue(parameter.Value, parameter.Sensitive)
	}
	s.credentials, err = tx.Credentials(name)
	return err
}

func (s spaceContents) repository(name string) (store.Repository, bool) {
	at := slices.IndexFunc(s.repositories, func(r store.Repository) bool { return r.Name == name })
	if at < 0 {
		return store.Repository{}, false
	}
	return s.repositories[at], true
}
