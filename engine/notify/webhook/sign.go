package webhook

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
)

const (
	secretPrefix = "whsec_"
	minKey       = 16
)

// NewSecret makes a secret that the libraries of Standard Webhooks take.
func NewSecret() string {
	key := make([]byte, sha256.Size)
	_, _ = rand.Read(key)
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// Key returns what a secret signs with: the bytes that follow whsec_ in base64, or else the secret itself.
func Key(secret string) (key []byte, err error) {
	key = []byte(secret)
	if encoded, ok := strings.CutPrefix(secret, secretPrefix); ok {
		key, err = base64.StdEncoding.DecodeString(encoded)
	}
	if err != nil || len(key) < minKey {
		return nil, fmt.Errorf("a secret needs %d bytes or more, in base64 if it begins with %s; leave it out to have one made", minKey, secretPrefix)
	}
	return key, nil
}

func sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
