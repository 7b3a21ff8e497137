package engine

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"github.com/torq-env/torq/store"
)

// Push is a git host's notice that a repository has changed. GitHub signs its Body, and GitLab sends a Token.
type Push struct {
	Body             io.Reader
	Signature, Token string
}

// ReceivePush queues a sync. It tells a stranger nothing, not even whether the repository exists.
func (e *Engine) ReceivePush(ctx context.Context, space, name string, push Push) error {
	var repository store.Repository
	err := e.store.Read(ctx, func(tx *store.Tx) (err error) {
		repository, err = tx.Repository(space, name)
		return err
	})
	if errors.Is(err, store.ErrNotFound) || err == nil && !push.knows(repository.Secrets.WebhookSecret) {
		return failure(ErrUnknownCaller, "the push does not carry this repository's webhook secret; check its address, or set another with `torq repo set`")
	} else if err != nil {
		return err
	}
	return e.store.Write(ctx, func(tx *store.Tx) error { return tx.Enqueue(e.jobs, syncJob{repository.ID}) })
}

func (p Push) knows(secret string) bool {
	mac := hmac.New(sha256.New, []byte(secret))
	// A body that is cut short fails the comparison.
	_, _ = io.Copy(mac, p.Body)
	return hmac.Equal([]byte(p.Signature), []byte("sha256="+hex.EncodeToString(mac.Sum(nil)))) || hmac.Equal([]byte(p.Token), []byte(secret))
}
