package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/access"
)

const keysPath = "/.well-known/jwks.json"

// discovery is the part of OpenID Connect's metadata that a verifier of tokens needs.
type discovery struct {
	Issuer        string   `json:"issuer"`
	Keys          string   `json:"jwks_uri"`
	ResponseTypes []string `json:"response_types_supported"`
	SubjectTypes  []string `json:"subject_types_supported"`
	Algorithms    []string `json:"id_token_signing_alg_values_supported"`
	Claims        []string `json:"claims_supported"`
}

// addIssuer serves the public OpenID Connect documents with which clouds verify a run's identity token.
func (h *handlers) addIssuer(router *echo.Echo) {
	router.GET("/.well-known/openid-configuration", func(c echo.Context) error {
		return c.JSON(http.StatusOK, discovery{
			Issuer: h.engine.Issuer.URL, Keys: h.engine.Issuer.URL + keysPath,
			ResponseTypes: []string{"id_token"}, SubjectTypes: []string{"public"}, Algorithms: []string{"RS256"},
			Claims: []string{"iss", "sub", "aud", "exp", "iat", "nbf", "jti", "space", "environment_id", "grain", "action", "owner", "owner_id"},
		})
	})
	router.GET(keysPath, func(c echo.Context) error {
		keys, err := h.engine.Issuer.Keys(ctx(c))
		if err != nil {
			return err
		}
		return c.JSONBlob(http.StatusOK, keys)
	})
}

func (h *handlers) RotateIssuerKey(c echo.Context) error {
	rotation, err := readBody[wire.IssuerRotation](c)
	if err == nil {
		err = h.engine.Issuer.RotateKey(ctx(c), caller(c, access.AllSpaces), rotation.Revoke)
	}
	return done(c, err)
}
