package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/torq-env/torq/engine/internal/identity"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Issuer returns the URL that identity tokens name as their issuer. It is public.
func (e *Engine) Issuer() string { return e.config.PublicURL }

// The settings of the key that signs, and of those before it whose tokens may still be in use.
const issuerKeySetting, retiredKeysSetting = "issuer key", "retired issuer keys"

// retiredKey signs nothing more. It is published until the last run that may hold one of its tokens has ended.
type retiredKey struct {
	Public    json.RawMessage `json:"public"`
	RetiredAt time.Time       `json:"retired_at"`
}

// IssuerKeys returns the JSON Web Key Set that verifies identity tokens. It is public.
func (e *Engine) IssuerKeys(ctx context.Context) (json.RawMessage, error) {
	key, err := e.issuerKey(ctx)
	if err != nil {
		return nil, err
	}
	keys := []json.RawMessage{key.Public()}
	err = e.store.Read(ctx, func(tx *store.Tx) error {
		retired, err := keysStillNeeded(tx)
		for _, old := range retired {
			keys = append(keys, old.Public)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(map[string][]json.RawMessage{"keys": keys})
}

func keysStillNeeded(tx *store.Tx) (retired []retiredKey, err error) {
	text, err := tx.FindSetting(retiredKeysSetting)
	if err != nil || text == "" {
		return nil, err
	}
	oldest, err := tx.OldestClaim()
	err = errors.Join(err, json.Unmarshal([]byte(text), &retired))
	return slices.DeleteFunc(retired, func(key retiredKey) bool { return oldest.IsZero() || oldest.After(key.RetiredAt) }), err
}

// RotateIssuerKey has a new key sign from now on. With revoke, the old ones are withdrawn at once, though runs hold their tokens.
func (e *Engine) RotateIssuerKey(ctx context.Context, caller Caller, revoke bool) error {
	if err := caller.In(AllSpaces).Need(Admin); err != nil {
		return err
	}
	fresh, err := identity.NewKey()
	if err != nil {
		return err
	}
	did := auditedAction{action: "issuer_key_rotated"}
	if revoke {
		did.detail = "the old keys were revoked"
	}
	return e.administer(ctx, caller.In(AllSpaces), did, func(tx *store.Tx) error {
		text, textErr := tx.Setting(issuerKeySetting, fresh)
		old, keyErr := identity.ParseKey(text)
		retired, err := keysStillNeeded(tx)
		if err := cmp.Or(textErr, keyErr, err); err != nil {
			return err
		}
		if retired = append(retired, retiredKey{old.Public(), e.now()}); revoke || text == fresh {
			retired = nil
		}
		list, err := json.Marshal(retired)
		return errors.Join(err, tx.SetSetting(issuerKeySetting, fresh), tx.SetSetting(retiredKeysSetting, string(list)))
	})
}

// issuerKey is read at each use, since another server may have rotated it. It is made on first use, and of two
// servers that make one at once, the first to store it wins.
func (e *Engine) issuerKey(ctx context.Context) (identity.Key, error) {
	var text string
	err := e.store.Read(ctx, func(tx *store.Tx) (err error) {
		text, err = tx.FindSetting(issuerKeySetting)
		return err
	})
	if err == nil && text == "" {
		if text, err = identity.NewKey(); err == nil {
			err = e.store.Write(ctx, func(tx *store.Tx) (err error) {
				text, err = tx.Setting(issuerKeySetting, text)
				return err
			})
		}
	}
	if err != nil {
		return identity.Key{}, fmt.Errorf("read the key for identity tokens: %w", err)
	}
	return e.keys.get(text, func() (identity.Key, error) { return identity.ParseKey(text) })
}

// identityToken lasts as long as the run can.
func (e *Engine) identityToken(ctx context.Context, f facts, order grain.Run) (string, error) {
	key, err := e.issuerKey(ctx)
	if err != nil {
		return "", err
	}
	owner := f.env.Owner
	// A cloud that trusts the launcher's name must still let the teardown in, and must not take it for the admins' own.
	if f.env.OwnerID == "" {
		err = e.store.Read(ctx, func(tx *store.Tx) error {
			revisions, err := tx.Revisions(f.env.ID)
			if err == nil {
				owner = revisions[0].By
			}
			return err
		})
	}
	if err != nil {
		return "", err
	}
	// Variables from a shell, which may have come after the launch, can choose what runs.
	asCatalogued := f.revision.AsCatalogued && len(order.Shell) == 0 && (order.Action != grain.Preview || !f.env.State.Inspection.Draft)
	return key.Sign(e.Issuer(), identity.Run{
		Space: f.env.Space, Repository: f.env.Repository, Blueprint: f.env.Blueprint, AsCatalogued: asCatalogued,
		Environment: f.env.ID, Grain: order.Grain, Action: string(order.Action), Owner: owner, OwnerID: f.env.OwnerID,
	}, e.now(), order.Spec.Timeout+grain.Grace+windDown)
}
