package issuer

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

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
