package api

import (
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/access"
)

// maxSignIn bounds what somebody without a token can have the server read.
const maxSignIn = 16 << 10

func (h *handlers) SignIn(c echo.Context) error {
	c.Request().Body = io.NopCloser(io.LimitReader(c.Request().Body, maxSignIn))
	request, err := readBody[wire.SignInRequest](c)
	if err != nil {
		return err
	}
	token, err := h.engine.Access.SignIn(c.Request().Context(), request.User, request.Password, c.Request().RemoteAddr)
	return answer(c, http.StatusOK, wireNewToken)(token, withRetryAfter(c, err))
}

func (h *handlers) SignOut(c echo.Context) error {
	return done(c, h.engine.Access.SignOut(c.Request().Context(), bearerToken(c.Request())))
}

func (h *handlers) CreateSignInLink(c echo.Context) error {
	wireLink := func(link access.Session) wire.SignInLink {
		return wire.SignInLink{Secret: link.Secret, ExpiresAt: link.ExpiresAt}
	}
	return answer(c, http.StatusCreated, wireLink)(h.engine.Access.CreateSignInLink(c.Request().Context(), bearerToken(c.Request())))
}

func (h *handlers) ChangePassword(c echo.Context) error {
	change, err := readBody[wire.PasswordChange](c)
	if err == nil {
		err = h.engine.Access.ChangePassword(c.Request().Context(), bearerToken(c.Request()), change.OldPassword, change.NewPassword, c.Request().RemoteAddr)
	}
	return done(c, withRetryAfter(c, err))
}

func withRetryAfter(c echo.Context, err error) error {
	if limited := (*access.TooManyFailures)(nil); errors.As(err, &limited) {
		c.Response().Header().Set(echo.HeaderRetryAfter, strconv.Itoa(int(limited.RetryAfter.Seconds())))
	}
	return err
}

func (h *handlers) GetIdentity(c echo.Context) error {
	me := caller(c, access.AllSpaces)
	return c.JSON(http.StatusOK, wire.Identity{Name: me.Name, Email: me.Email, Groups: append([]string{}, me.Groups...), Roles: wireRoles(me.Roles)})
}

func (h *handlers) ListUsers(c echo.Context) error {
	list := func(users []access.User) wire.UserList { return wire.UserList{Items: convertAll(users, wireUser)} }
	return answer(c, http.StatusOK, list)(h.engine.Access.Users(c.Request().Context(), caller(c, access.AllSpaces)))
}

func (h *handlers) GetUser(c echo.Context, name string) error {
	return answer(c, http.StatusOK, wireUser)(h.engine.Access.User(c.Request().Context(), caller(c, access.AllSpaces), name))
}

func (h *handlers) CreateUser(c echo.Context) error {
	request, err := readBody[wire.UserRequest](c)
	if err != nil {
		return err
	}
	details := access.UserChange{Password: &request.Password, Email: &request.Email, Groups: &request.Groups, Role: (*access.Role)(&request.Role)}
	return answer(c, http.StatusCreated, wireUser)(h.engine.Access.CreateUser(c.Request().Context(), caller(c, access.AllSpaces), request.Name, details))
}

func (h *handlers) ChangeUser(c echo.Context, name string) error {
	request, err := readBody[wire.UserChange](c)
	if err != nil {
		return err
	}
	change := access.UserChange{Password: request.Password, Email: request.Email, Groups: request.Groups, Role: (*access.Role)(request.Role)}
	return answer(c, http.StatusOK, wireUser)(h.engine.Access.ChangeUser(c.Request().Context(), caller(c, access.AllSpaces), name, change))
}

func (h *handlers) GetUserRemoval(c echo.Context, name string) error {
	inSpace := func(thing access.NameInSpace) wire.NameInSpace {
		return wire.NameInSpace{Space: thing.Space, Name: thing.Name}
	}
	return answer(c, http.StatusOK, func(removal access.UserRemoval) wire.UserRemoval {
		return wire.UserRemoval{
			Tokens: wireTokens(removal.Tokens).Items, Environments: convertAll(removal.Environments, inSpace),
			Agents: convertAll(removal.Agents, inSpace), ETag: etag(removal.Version),
		}
	})(h.engine.Access.UserRemoval(c.Request().Context(), caller(c, access.AllSpaces), name))
}

func (h *handlers) RemoveUser(c echo.Context, name string) error {
	return done(c, h.engine.Access.RemoveUser(c.Request().Context(), caller(c, access.AllSpaces), name))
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
