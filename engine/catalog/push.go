package catalog

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"strings"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/store"
)

// Push is a git host's notice that a repository has changed. Any one proof of the secret will do.
type Push struct {
	Body io.Reader
	// Signature is the Body's, as GitHub, Gitea and Bitbucket make it. Token is the secret itself, from GitLab or Azure DevOps.
	Signature, Token string
	// Standard is what GitLab sends for a signing token.
	Standard StandardSignature
}

// StandardSignature has the headers of the Standard Webhooks specification.
type StandardSignature struct{ ID, Timestamp, Signatures string }

// ReceivePush queues a sync. Without proof of the secret it reveals nothing, not even whether the repository exists.
func (s *Service) ReceivePush(ctx context.Context, space, name string, push Push) error {
	repository, err := access.InTx(ctx, s.DB.Read, func(tx *store.Tx) (store.Repository, error) { return tx.Repository(space, name) })
	if errors.Is(err, store.ErrNotFound) || err == nil && !push.proves(repository.Secrets.WebhookSecret) {
		return fault.New(fault.ErrUnknownCaller, "the push does not carry this repository's webhook secret; check its address, or set another with `torq repo set`")
	} else if err != nil {
		return err
	}
	return s.DB.Write(ctx, func(tx *store.Tx) error { return tx.Enqueue(s.Jobs, syncJob{repository.ID}) })
}

// proves reports whether the push proves knowledge of the secret. Replays are accepted, since they can only start a
// sync.
func (p Push) proves(secret string) bool {
	encoded, isSigningToken := strings.CutPrefix(secret, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	plain, standard := hmac.New(sha256.New, []byte(secret)), hmac.New(sha256.New, key)
	standard.Write([]byte(p.Standard.ID + "." + p.Standard.Timestamp + "."))
	// A body that is cut short fails the comparison.
	_, _ = io.Copy(io.MultiWriter(plain, standard), p.Body)
	same := func(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }
	if isSigningToken && err == nil && len(key) > 0 {
		for signature := range strings.FieldsSeq(p.Standard.Signatures) {
			if same(signature, "v1,"+base64.StdEncoding.EncodeToString(standard.Sum(nil))) {
				return true
			}
		}
	}
	return same(p.Signature, "sha256="+hex.EncodeToString(plain.Sum(nil))) || same(p.Token, secret)
}
