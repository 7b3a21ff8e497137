package engine

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/torq-env/torq/engine/internal/identity"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Issuer returns the URL that identity tokens name as their issuer. It is public.
func (e *Engine) Issuer() string { return e.config.PublicURL }

// IssuerKeys returns the JSON Web Key Set that verifies identity tokens. It is public.
func (e *Engine) IssuerKeys(ctx context.Context) (json.RawMessage, error) {
	key, err := e.issuerKey(ctx)
	if err != nil {
		return nil, err
	}
	return json.Marshal(key.Public())
}

// issuerKey is made on first use. Of two servers that make one at once, the first to store it wins.
func (e *Engine) issuerKey(ctx context.Context) (identity.Key, error) {
	return e.keys.get("issuer key", func() (identity.Key, error) {
		text, err := identity.NewKey()
		if err == nil {
			err = e.store.Write(ctx, func(tx *store.Tx) (err error) {
				text, err = tx.Setting("issuer key", text)
				return err
			})
		}
		if err != nil {
			return identity.Key{}, fmt.Errorf("read the key for identity tokens: %w", err)
		}
		return identity.ParseKey(text)
	})
}

// identityToken lasts as long as the run can.
func (e *Engine) identityToken(ctx context.Context, f facts, order grain.Run) (string, error) {
	key, err := e.issuerKey(ctx)
	if err != nil {
		return "", err
	}
	// Variables from a shell, which may have come after the launch, can choose what runs.
	asCatalogued := f.revision.AsCatalogued && len(order.Shell) == 0 && (order.Action != grain.Preview || !f.env.State.Inspection.Draft)
	return key.Sign(e.Issuer(), identity.Run{
		Space: f.env.Space, Repository: f.env.Repository, Blueprint: f.env.Blueprint, AsCatalogued: asCatalogued,
		Environment: f.env.ID, Grain: order.Grain, Action: string(order.Action), Owner: f.env.Owner,
	}, e.now(), order.Spec.Timeout+grain.Grace+windDown)
}
