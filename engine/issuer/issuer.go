// Package issuer issues the OpenID Connect tokens by which a run proves to a cloud what it is part of, and keeps and
// rotates the key that signs them.
package issuer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/internal/cache"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Service issues identity tokens.
type Service struct {
	DB access.DB
	// URL is what tokens name as their issuer.
	URL string

	keys cache.Cache[string, signingKey]
}

// The settings of the key that signs, and of those before it whose tokens may still be in use.
const issuerKeySetting, retiredKeysSetting = "issuer key", "retired issuer keys"

// retiredKey signs nothing more. It is published until the last run that may hold one of its tokens has ended.
type retiredKey struct {
	Public    json.RawMessage `json:"public"`
	RetiredAt time.Time       `json:"retired_at"`
}

// Keys returns the JSON Web Key Set that verifies identity tokens. It is public.
func (s *Service) Keys(ctx context.Context) (json.RawMessage, error) {
	key, err := s.currentKey(ctx)
	if err != nil {
		return nil, err
	}
	keys := []json.RawMessage{key.public()}
	err = s.DB.Read(ctx, func(tx *store.Tx) error {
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

// RotateKey has a new key sign from now on. With revoke, the old ones are withdrawn at once, though runs hold their tokens.
func (s *Service) RotateKey(ctx context.Context, caller access.Caller, revoke bool) error {
	if err := caller.In(access.AllSpaces).Need(access.Admin); err != nil {
		return err
	}
	fresh, err := generateKey()
	if err != nil {
		return err
	}
	action := access.AuditAction{Action: "issuer_key_rotated"}
	if revoke {
		action.Detail = "the old keys were revoked"
	}
	return s.DB.Administer(ctx, caller.In(access.AllSpaces), action, func(tx *store.Tx) error {
		text, textErr := tx.Setting(issuerKeySetting, fresh)
		old, keyErr := parseKey(text)
		retired, err := keysStillNeeded(tx)
		if err := cmp.Or(textErr, keyErr, err); err != nil {
			return err
		}
		if retired = append(retired, retiredKey{old.public(), s.DB.Now()}); revoke || text == fresh {
			retired = nil
		}
		list, err := json.Marshal(retired)
		return errors.Join(err, tx.SetSetting(issuerKeySetting, fresh), tx.SetSetting(retiredKeysSetting, string(list)))
	})
}

// currentKey is read at each use, since another server may have rotated it. It is made on first use, and of two
// servers that make one at once, the first to store it wins.
func (s *Service) currentKey(ctx context.Context) (signingKey, error) {
	var text string
	err := s.DB.Read(ctx, func(tx *store.Tx) (err error) {
		text, err = tx.FindSetting(issuerKeySetting)
		return err
	})
	if err == nil && text == "" {
		if text, err = generateKey(); err == nil {
			err = s.DB.Write(ctx, func(tx *store.Tx) (err error) {
				text, err = tx.Setting(issuerKeySetting, text)
				return err
			})
		}
	}
	if err != nil {
		return signingKey{}, fmt.Errorf("read the key for identity tokens: %w", err)
	}
	return s.keys.Get(text, func() (signingKey, error) { return parseKey(text) })
}

// Token lasts as long as the run can.
func (s *Service) Token(ctx context.Context, env *store.Environment, revision store.Revision, job grain.Run) (string, error) {
	key, err := s.currentKey(ctx)
	if err != nil {
		return "", err
	}
	owner := env.Owner
	// A cloud that trusts the launcher's name must still let the teardown in, and must not take it for the admins' own.
	if env.OwnerID == "" {
		err = s.DB.Read(ctx, func(tx *store.Tx) error {
			revisions, err := tx.Revisions(env.ID)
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
	asCatalogued := revision.AsCatalogued && len(job.Shell) == 0 && (job.Action != grain.Preview || !env.State.Inspection.Draft)
	return key.sign(s.URL, runClaims{
		Space: env.Space, Repository: env.Repository, Blueprint: env.Blueprint, AsCatalogued: asCatalogued,
		Environment: env.ID, Grain: job.Grain, Action: string(job.Action), Owner: owner, OwnerID: env.OwnerID,
	}, s.DB.Now(), job.Lifetime())
}
