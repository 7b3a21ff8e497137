package site

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
)

// Seal lets a secret that was typed come back in a form without standing in the page. Only this session can unseal
// it, and only for the same field.
func (r *Request) Seal(field, secret string) string { return sealerOf(r.session).seal(field, secret) }

// Unseal undoes Seal.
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
