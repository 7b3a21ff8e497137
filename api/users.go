package api

import (
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/access"
)

// maxSignIn limits the body of an unauthenticated request.
const maxSignIn = 16 << 10

func (h *handlers) SignIn(c echo.Context) error {
	c.Request().Body = io.NopCloser(io.LimitReader(c.Request().Body, maxSignIn))
	request, err := readBody[wire.SignInRequest](c)
	if err != nil {
		return err
	}
	token, err := h.engine.Access.SignIn(ctx(c), request.User, request.Password, c.Request().RemoteAddr)
	status.SetRetryAfter(c.Response().Header(), err)
	return answer(c, http.StatusOK, wireNewToken)(token, err)
}

func (h *handlers) SignOut(c echo.Context) error {
	return done(c, h.engine.Access.SignOut(ctx(c), bearerToken(c.Request())))
}

func (h *handlers) CreateSignInLink(c echo.Context) error {
	wireLink := func(link access.Session) wire.SignInLink {
		return wire.SignInLink{Secret: link.Secret, ExpiresAt: link.ExpiresAt}
	}
	return answer(c, http.StatusCreated, wireLink)(h.engine.Access.CreateSignInLink(ctx(c), bearerToken(c.Request())))
}

func (h *handlers) ChangePassword(c echo.Context) error {
	change, err := readBody[wire.PasswordChange](c)
	if err == nil {
		err = h.engine.Access.ChangePassword(ctx(c), bearerToken(c.Request()), change.OldPassword, change.NewPassword, c.Request().RemoteAddr)
	}
	status.SetRetryAfter(c.Response().Header(), err)
	return done(c, err)
}

func (h *handlers) GetIdentity(c echo.Context) error {
	me := caller(c, access.AllSpaces)
	return c.JSON(http.StatusOK, wire.Identity{Name: me.Name, Email: me.Email, Groups: append([]string{}, me.Groups...), Roles: wireRoles(me.Roles)})
}

func (h *handlers) ListUsers(c echo.Context) error {
	return answerList[wire.UserList](c, wireUser)(h.engine.Access.Users(ctx(c), caller(c, access.AllSpaces)))
}

func (h *handlers) GetUser(c echo.Context, name string) error {
	return answer(c, http.StatusOK, wireUser)(h.engine.Access.User(ctx(c), caller(c, access.AllSpaces), name))
}

func (h *handlers) CreateUser(c echo.Context) error {
	return command(c, http.StatusCreated, wireUser, func(request wire.UserRequest) (access.User, error) {
		details := access.UserChange{Password: &request.Password, Email: &request.Email, Groups: &request.Groups, Role: (*access.Role)(&request.Role)}
		return h.engine.Access.CreateUser(ctx(c), caller(c, access.AllSpaces), request.Name, details)
	})
}

func (h *handlers) ChangeUser(c echo.Context, name string) error {
	return command(c, http.StatusOK, wireUser, func(request wire.UserChange) (access.User, error) {
		change := access.UserChange{Password: request.Password, Email: request.Email, Groups: request.Groups, Role: (*access.Role)(request.Role)}
		return h.engine.Access.ChangeUser(ctx(c), caller(c, access.AllSpaces), name, change)
	})
}

func (h *handlers) GetUserRemoval(c echo.Context, name string) error {
	inSpace := func(n access.NameInSpace) wire.NameInSpace { return wire.NameInSpace{Space: n.Space, Name: n.Name} }
	return answer(c, http.StatusOK, func(removal access.UserRemoval) wire.UserRemoval {
		return wire.UserRemoval{
			Tokens: jsonlist.Map(removal.Tokens, wireToken), Environments: jsonlist.Map(removal.Environments, inSpace),
			Agents: jsonlist.Map(removal.Agents, inSpace), ETag: etag(removal.Version),
		}
	})(h.engine.Access.UserRemoval(ctx(c), caller(c, access.AllSpaces), name))
}

func (h *handlers) RemoveUser(c echo.Context, name string) error {
	return done(c, h.engine.Access.RemoveUser(ctx(c), caller(c, access.AllSpaces), name))
}

func wireUser(user access.User) wire.User {
	return wire.User{
		Name: user.Name, Email: user.Email, Groups: append([]string{}, user.Groups...), Roles: wireRoles(user.Roles),
		CreatedAt: user.CreatedAt, ETag: etag(user.Version),
	}
}

func wireRoles(roles map[string]access.Role) map[string]wire.Role {
	bySpace := make(map[string]wire.Role, len(roles))
	for space, role := range roles {
		bySpace[space] = wire.Role(role)
	}
	return bySpace
}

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
