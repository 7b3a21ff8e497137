// Package ledger is the state of a kind that does not run Terraform: a list of what its grain has made.
//
// A ledger is stored like a Terraform state, sealed and in versions, and its objects are the grain's resources. It is
// written ahead. [Ledger.Begin] stores it together with the intent to apply, and so a driver first adds to it all that it
// is about to make. [Ledger.Save] then adds the ids as they become known, and the agent uploads that even after a crash.
package ledger

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/workspace"
)

// Ledger is one grain's. It is stored as JSON, so neither its field tags nor those of T ever change.
type Ledger[T any] struct {
	Lineage string `json:"lineage"`
	// Serial is 0 until the ledger is first stored.
	Serial  int64          `json:"serial"`
	Objects []grain.Object `json:"objects"`
	// Details are whatever else the kind must remember, such as its cluster or its stack.
	Details T `json:"details"`

	w *workspace.Workspace
}

// Open returns the grain's ledger, which is empty if it has not applied yet.
func Open[T any](ctx context.Context, w *workspace.Workspace) (*Ledger[T], error) {
	l := &Ledger[T]{w: w}
	stored, err := protocol.State.Get(ctx, w.Host)
	if err != nil {
		return nil, fmt.Errorf("fetch the grain's state: %w", err)
	} else if len(stored) > 0 && json.Unmarshal(stored, l) != nil {
		// The decoder's error may quote a secret.
		return nil, fmt.Errorf("the grain's state is not that of a %s grain", w.Spec.Kind)
	}
	return l, nil
}

// IsNew is true until the grain's first Begin or Reserve.
func (l *Ledger[T]) IsNew() bool { return l.Serial == 0 }

// Claim reserves what the grain deploys. identity names that in words, such as "the release web/api in the cluster 12ab".
// The server refuses if another grain holds it, or if this one was applied with another. So its wording never changes.
func (l *Ledger[T]) Claim(ctx context.Context, identity string) error {
	l.w.Note("using %s", identity)
	return protocol.ClaimState.Send(ctx, l.w.Host, grain.StateClaim{
		Backend: grain.Backend{Type: grain.IdentityBackend, Address: identity},
		Lineage: l.Lineage, Serial: l.Serial, Resources: len(l.Objects),
	})
}

// Begin has the server store the ledger and allow the apply. It is called before the first change, and not after Save.
func (l *Ledger[T]) Begin(ctx context.Context, intent grain.Intent) (err error) {
	if intent.Ledger, err = l.next(); err != nil {
		return err
	}
	intent.Tools, intent.LeftBehind = l.w.Chosen, l.w.LeftBehind
	if err := l.w.BeginApply(ctx, intent); err != nil {
		return err
	}
	return l.w.Host.WatchState(l.file())
}

// Reserve has the server store the ledger before a plan makes something outside torq, such as a change set. The grain
// has a teardown from then on, even if it never applies. It allows no apply, may be repeated, and must not follow Save.
func (l *Ledger[T]) Reserve(ctx context.Context) error {
	data, err := l.next()
	if err != nil {
		return err
	}
	return protocol.BeginApply.Send(ctx, l.w.Host, grain.Intent{Reserves: true, Ledger: data, LeftBehind: l.w.LeftBehind})
}

// Save writes the ledger for the agent to upload, which it does before it reports the result. It must follow Begin.
func (l *Ledger[T]) Save() error {
	data, err := l.next()
	if err == nil {
		err = renameio.WriteFile(l.file(), data, 0o600, renameio.WithTempDir(l.w.Dir))
	}
	if err != nil {
		l.w.Host.KeepState(data)
		return fmt.Errorf("save the grain's state: %w", err)
	}
	return nil
}

func (l *Ledger[T]) next() ([]byte, error) {
	if l.Lineage == "" {
		l.Lineage = rand.Text()
	}
	l.Serial++
	return json.MarshalIndent(l, "", "  ")
}

func (l *Ledger[T]) file() string { return filepath.Join(l.w.Dir, "ledger.json") }
