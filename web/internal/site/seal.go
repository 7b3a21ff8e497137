package site

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
)

// Seal lets a secret that was typed come back in a form without standing in the page. Only this session can unseal
// it, and only for the same field.
func (r *Request) Seal(field, secret string) string {
	return base64.RawURLEncoding.EncodeToString(r.sealer().Seal(nil, nil, []byte(secret), []byte(field)))
}

// Unseal undoes Seal.
func (r *Request) Unseal(field, sealed string) (secret string, ok bool) {
	decoded, _ := base64.RawURLEncoding.DecodeString(sealed)
	opened, err := r.sealer().Open(nil, nil, decoded, []byte(field))
	return string(opened), err == nil
}

// sealer cannot fail, with a key of this size.
func (r *Request) sealer() cipher.AEAD {
	key := sha256.Sum256([]byte("seal " + r.session))
	block, _ := aes.NewCipher(key[:])
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer
}
