// Package event has the type of one transaction on one environment, and records what happens in it in the history and
// the audit log. Package envs begins and commits events.
package event

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// Event is one transaction on one environment.
type Event struct {
	Tx  *store.Tx
	Env *store.Environment
	Now time.Time
}

// auditActions are the audit log's words, where they are not the history's.
var auditActions = map[string]string{"launching": "launched", "end_requested": "ended", "expired": "expired", "rolled_back": "rolled_back"}

// Record adds an entry to the history, and to the audit log if somebody did it, or expiry.
func (ev Event) Record(actor, kind, grain, message string) error {
	err := ev.Tx.AddEvent(ev.Env.ID, store.Event{At: ev.Now, Actor: actor, Kind: kind, Grain: grain, Message: message})
	if err != nil || actor == "" && auditActions[kind] == "" {
		return err
	}
	if grain != "" {
		message = strings.TrimSuffix(grain+": "+message, ": ")
	}
	return ev.Tx.Audit(store.AuditEntry{
		At: ev.Now, Space: ev.Env.Space, Actor: actor, Action: cmp.Or(auditActions[kind], kind),
		Target: ev.Env.Name, EnvironmentID: ev.Env.ID, Detail: message,
	})
}

// Finder names the environment that a transaction is about. It may be asked twice: see store.Change.
type Finder func(*store.Tx) (id string, err error)

func ByID(id string) Finder { return func(*store.Tx) (string, error) { return id, nil } }

func FindInstance(env *store.Environment, name string) (*lifecycle.Instance, error) {
	if in := env.State.Instance(name); in != nil {
		return in, nil
	}
	var names []string
	graph := env.State.Graph()
	for _, in := range graph.WithLeaving("") {
		if graph.Visible(in) {
			names = append(names, in.Name)
		}
	}
	return nil, fault.New(fault.ErrNotFound, "%s has no grain %q; its grains are: %s", env.Name, name, strings.Join(names, ", "))
}

// PrunedNotice says that the environment's logs and plans are gone, or is empty.
func (ev Event) PrunedNotice() (string, error) {
	if ev.Env.EndedAt.IsZero() {
		return "", nil
	}
	at, err := ev.Tx.PrunedAt(ev.Env.ID)
	if at.IsZero() {
		return "", err
	}
	return fmt.Sprintf("the logs and plans of %s are no longer kept: it ended on %s, and the server's retention removed them on %s",
		ev.Env.Name, ev.Env.EndedAt.Format(time.DateOnly), at.Format(time.DateOnly)), nil
}

// CheckRetained fails if the retention has begun to remove the environment's logs and plans.
func (ev Event) CheckRetained() error {
	gone, err := ev.PrunedNotice()
	if gone != "" {
		return fault.New(fault.ErrNotFound, "%s", gone)
	}
	return err
}

// ScheduleDrift delays the first inspection by a random part of the period, so that environments that were launched together
// are not inspected together.
func (ev Event) ScheduleDrift(every time.Duration) {
	if inspection := &ev.Env.State.Inspection; every != inspection.DriftEvery {
		inspection.DriftEvery, inspection.DriftAt = every, ev.Now.Add(every+rand.N(every/4+1)).Truncate(time.Millisecond)
	}
}
