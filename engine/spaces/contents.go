package spaces

import (
	"errors"
	"slices"

	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Contents is what a space offers to blueprints, at one moment.
type Contents struct {
	Fleet        agents.Fleet
	Limits       store.Limits
	Repositories []store.Repository
	Params       map[string]grain.Value
	Credentials  map[string]store.Credential
	// StoredRandom has the random values of the environment that it was read for, if any.
	StoredRandom map[string]grain.Value
}

// ReadContents reads what a space offers.
func (s *Service) ReadContents(tx *store.Tx, name string) (c Contents, err error) {
	var fleetErr, limitsErr error
	c.Limits, limitsErr = tx.Limits(name)
	c.Fleet, fleetErr = s.Agents.ReadFleet(tx, name)
	c.Repositories, err = tx.Repositories(name)
	return c, errors.Join(fleetErr, limitsErr, err, c.ReadSecrets(tx, name))
}

func (s *Contents) ReadSecrets(tx *store.Tx, name string) error {
	parameters, err := tx.Parameters(name)
	if err != nil {
		return err
	}
	s.Params = make(map[string]grain.Value, len(parameters))
	for _, parameter := range parameters {
		s.Params[parameter.Name] = values.FromText(parameter.Value, parameter.Sensitive)
	}
	s.Credentials, err = tx.Credentials(name)
	return err
}

func (s Contents) Repository(name string) (store.Repository, bool) {
	at := slices.IndexFunc(s.Repositories, func(r store.Repository) bool { return r.Name == name })
	if at < 0 {
		return store.Repository{}, false
	}
	return s.Repositories[at], true
}
