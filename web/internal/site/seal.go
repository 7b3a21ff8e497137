package site

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"strings"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/web/internal/ui"
)

// Seal encrypts a typed secret, so that a form can carry it without showing it. Only this session can unseal it, and
// only for the same field.
func (r *Request) Seal(field, secret string) string { return sealerOf(r.session).seal(field, secret) }

func (r *Request) Unseal(field, sealed string) (secret string, ok bool) {
	return sealerOf(r.session).unseal(field, sealed)
}

type sealer struct{ cipher.AEAD }

// sealerOf cannot fail, with a key of this size.
func sealerOf(cookie string) sealer {
	key := sha256.Sum256([]byte("seal " + cookie))
	block, _ := aes.NewCipher(key[:])
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer{gcm}
}

func (s sealer) seal(purpose, secret string) string {
	return base64.RawURLEncoding.EncodeToString(s.Seal(nil, nil, []byte(secret), []byte(purpose)))
}

func (s sealer) unseal(purpose, sealed string) (secret string, ok bool) {
	decoded, _ := base64.RawURLEncoding.DecodeString(sealed)
	opened, err := s.Open(nil, nil, decoded, []byte(purpose))
	return string(opened), err == nil
}

// RestoreSecrets fills the empty masked fields with what was typed into them before the form was refused. After an
// error, the rest of the form is still usable.
func (r *Request) RestoreSecrets(isMasked func(field string) bool) (err error) {
	for name, sealed := range maps.Clone(r.PostForm) {
		field, kept := strings.CutPrefix(name, ui.KeptPrefix)
		if !kept || !isMasked(field) || r.PostForm.Get(field) != "" {
			continue
		}
		secret, ok := r.Unseal(field, sealed[0])
		r.PostForm.Set(field, secret)
		if !ok {
			err = errors.Join(err, status.Errorf(http.StatusBadRequest,
				"the value of %q was typed during another sign-in, or is damaged; enter it again", field[strings.IndexByte(field, '.')+1:]))
		}
	}
	return err
}
