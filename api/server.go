package api

import (
	"net/http"
	"os"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
)

func (h *handlers) GetServer(c echo.Context) error {
	return answer(c, http.StatusOK, h.describeServer)(h.engine.Load(ctx(c)))
}

func (h *handlers) StopServer(c echo.Context) error {
	request, err := readBody[wire.StopRequest](c)
	if err != nil {
		return err
	}
	load, err := h.engine.Load(ctx(c))
	if err != nil {
		return err
	}
	if request.IfIdle && load.Runs > 0 {
		return echo.NewHTTPError(http.StatusConflict, "the server has runs in flight")
	}
	h.process.Stop()
	return c.JSON(http.StatusAccepted, h.describeServer(load))
}

func (h *handlers) describeServer(load engine.Load) wire.Server {
	return wire.Server{
		Version: h.process.Version, PID: os.Getpid(), Local: h.process.Local, Stopping: h.process.Stopping(),
		StartedAt: h.process.StartedAt, Runs: load.Runs, RunsHere: load.RunsHere, RunsElsewhere: load.RunsElsewhere,
		Environments: jsonlist.Map(load.Live, wireLive), Overdue: jsonlist.Map(h.process.Overdue, wireLive),
	}
}

func wireLive(env engine.LiveEnvironment) wire.LiveEnvironment {
	return wire.LiveEnvironment{ID: env.ID, Name: env.Name, Status: wire.EnvironmentStatus(env.Status), ExpiresAt: timeOrNull(env.ExpiresAt)}
}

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
		return answerJSON(c)(h.engine.Issuer.Keys(ctx(c)))
	})
}

func (h *handlers) RotateIssuerKey(c echo.Context) error {
	rotation, err := readBody[wire.IssuerRotation](c)
	if err == nil {
		err = h.engine.Issuer.RotateKey(ctx(c), caller(c, access.AllSpaces), rotation.Revoke)
	}
	return done(c, err)
}
