// Package issuer issues the OpenID Connect tokens by which a run proves to a cloud what it is part of, and keeps and
// rotates the key that signs them.
package issuer

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/internal/cache"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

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
	retired, err := access.InTx(ctx, s.DB.Read, keysStillNeeded)
	if err != nil {
		return nil, err
	}
	keys := []json.RawMessage{key.public()}
	for _, old := range retired {
		keys = append(keys, old.Public)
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

// RotateKey replaces the signing key. With revoke, the old keys are withdrawn at once, even if runs still hold their
// tokens.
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
		retired = append(retired, retiredKey{old.public(), s.DB.Now()})
		if revoke || text == fresh {
			retired = nil
		}
		list, err := json.Marshal(retired)
		if err != nil {
			return err
		} else if err := tx.SetSetting(issuerKeySetting, fresh); err != nil {
			return err
		}
		return tx.SetSetting(retiredKeysSetting, string(list))
	})
}

// currentKey reads the signing key each time, since another server may have rotated it. It creates one on first use. If
// two servers do that at once, the first to store its key wins.
func (s *Service) currentKey(ctx context.Context) (signingKey, error) {
	text, err := access.InTx(ctx, s.DB.Read, func(tx *store.Tx) (string, error) { return tx.FindSetting(issuerKeySetting) })
	if err == nil && text == "" {
		if text, err = generateKey(); err == nil {
			text, err = access.InTx(ctx, s.DB.Write, func(tx *store.Tx) (string, error) { return tx.Setting(issuerKeySetting, text) })
		}
	}
	if err != nil {
		return signingKey{}, fmt.Errorf("read the key for identity tokens: %w", err)
	}
	return s.keys.Get(text, func() (signingKey, error) { return parseKey(text) })
}

// Token issues a run's identity token, which lasts as long as the run can.
func (s *Service) Token(ctx context.Context, env *store.Environment, revision store.Revision, job grain.Run) (string, error) {
	key, err := s.currentKey(ctx)
	if err != nil {
		return "", err
	}
	owner := env.Owner
	// An environment that passed to the admins keeps its launcher's name here. A cloud that trusts that name still lets
	// the teardown in, and the run does not gain the admins' trust.
	if env.OwnerID == "" {
		revisions, err := access.InTx(ctx, s.DB.Read, func(tx *store.Tx) ([]store.RevisionEntry, error) { return tx.Revisions(env.ID) })
		if err != nil {
			return "", err
		}
		owner = revisions[0].By
	}
	// Variables from a shell, which may have come after the launch, can choose what runs.
	asCatalogued := revision.AsCatalogued && len(job.Shell) == 0 && (job.Action != grain.Preview || !env.State.Inspection.Draft)
	return key.sign(s.URL, runClaims{
		Space: env.Space, Repository: env.Repository, Blueprint: env.Blueprint, AsCatalogued: asCatalogued,
		Environment: env.ID, Grain: job.Grain, Action: string(job.Action), Owner: owner, OwnerID: env.OwnerID,
	}, s.DB.Now(), job.Lifetime())
}

// audience is the one that AWS suggests for its token service.
const audience = "sts.amazonaws.com"

// skew allows for a verifier whose clock is behind.
const skew = time.Minute

type signingKey struct{ private jose.JSONWebKey }

// generateKey returns a new key, as text for parseKey.
func generateKey() (string, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(x509.MarshalPKCS1PrivateKey(key)), nil
}

// parseKey reads what generateKey returned.
func parseKey(text string) (signingKey, error) {
	der, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return signingKey{}, err
	}
	private, err := x509.ParsePKCS1PrivateKey(der)
	if err != nil {
		return signingKey{}, err
	}
	key := jose.JSONWebKey{Key: private, Algorithm: string(jose.RS256), Use: "sig"}
	id, err := key.Thumbprint(crypto.SHA256)
	key.KeyID = base64.RawURLEncoding.EncodeToString(id)
	return signingKey{key}, err
}

// public is what verifiers need, as a JSON Web Key.
func (k signingKey) public() json.RawMessage {
	text, _ := k.private.Public().MarshalJSON() // only a key of an unknown type fails
	return text
}

type runClaims struct {
	Space       string `json:"space"`
	Environment string `json:"environment_id"`
	Grain       string `json:"grain"`
	Action      string `json:"action"`
	Owner       string `json:"owner"`
	OwnerID     string `json:"owner_id"`
	// Repository and Blueprint are only in the subject, which also says how far they can be trusted.
	Repository, Blueprint string `json:"-"`
	// AsCatalogued is false if the launcher chose what runs, or where.
	AsCatalogued bool `json:"-"`
}

// subject escapes each name, so that none can spell another subject or a part of one.
func (r runClaims) subject() string {
	space, blueprint := url.QueryEscape(r.Space), url.QueryEscape(r.Blueprint)
	if !r.AsCatalogued {
		// The launcher chose the blueprint's name too, so it is left out, or it could match a trust policy's pattern.
		return fmt.Sprintf("space:%s:draft", space)
	}
	return fmt.Sprintf("space:%s:repository:%s:blueprint:%s", space, url.QueryEscape(r.Repository), blueprint)
}

func (k signingKey) sign(issuer string, run runClaims, now time.Time, life time.Duration) (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: k.private}, (&jose.SignerOptions{}).WithType("JWT"))
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(run).Claims(jwt.Claims{
		ID: rand.Text(), Issuer: issuer, Subject: run.subject(), Audience: jwt.Audience{audience},
		IssuedAt: jwt.NewNumericDate(now), NotBefore: jwt.NewNumericDate(now.Add(-skew)), Expiry: jwt.NewNumericDate(now.Add(life)),
	}).Serialize()
}
