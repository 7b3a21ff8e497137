package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/access"
)

func (h *handlers) ListTokens(c echo.Context, space string) error {
	return answerList[wire.TokenList](c, wireToken)(h.engine.Access.Tokens(ctx(c), caller(c, space)))
}

func (h *handlers) CreateToken(c echo.Context, space string) error {
	return command(c, http.StatusCreated, wireNewToken, func(request wire.TokenRequest) (access.NewToken, error) {
		return h.engine.Access.CreateToken(ctx(c), caller(c, space), access.TokenRequest{
			Name: request.Name, Role: access.Role(request.Role), Duration: request.Duration, NoExpiry: request.NoExpiry,
		})
	})
}

func (h *handlers) RevokeToken(c echo.Context, space, name string) error {
	if name != access.AdminName || !h.process.Local {
		return done(c, h.engine.Access.RevokeToken(ctx(c), caller(c, space), name))
	}
	err := h.engine.Access.RetireAdminToken(ctx(c), caller(c, space))
	if err == nil {
		// With its token gone, no command can reach the local server. The next command restarts it with a new token.
		h.process.Stop()
	}
	return done(c, err)
}

func (h *handlers) ListAccountTokens(c echo.Context) error { return h.ListTokens(c, access.AllSpaces) }

func (h *handlers) CreateAccountToken(c echo.Context) error {
	return h.CreateToken(c, access.AllSpaces)
}

func (h *handlers) RevokeAccountToken(c echo.Context, name string) error {
	return h.RevokeToken(c, access.AllSpaces, name)
}

func wireToken(t access.Token) wire.Token {
	return wire.Token{
		Name: t.Name, Role: wire.Role(t.Role), Space: t.Space,
		CreatedBy: t.CreatedBy, CreatedAt: t.CreatedAt, ExpiresAt: timeOrNull(t.ExpiresAt),
	}
}

func wireNewToken(token access.NewToken) wire.NewToken {
	return wire.NewToken{Name: token.Name, Token: token.Secret, ExpiresAt: timeOrNull(token.ExpiresAt)}
}
