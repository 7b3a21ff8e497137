package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
)

func (h *handlers) ListSpaces(c echo.Context) error {
	return answer(c, http.StatusOK, wireSpaces)(h.engine.Spaces(c.Request().Context(), caller(c, engine.AllSpaces)))
}

func (h *handlers) CreateSpace(c echo.Context) error {
	request, err := readBody[wire.SpaceRequest](c)
	if err == nil {
		err = h.engine.CreateSpace(c.Request().Context(), caller(c, engine.AllSpaces), request.Name)
	}
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, wire.Space{Name: request.Name, Role: wire.Admin})
}

func (h *handlers) RemoveSpace(c echo.Context, space string) error {
	return done(c, h.engine.RemoveSpace(c.Request().Context(), caller(c, engine.AllSpaces), space))
}

func (h *handlers) GetSpaceLimits(c echo.Context, space string) error {
	return answer(c, http.StatusOK, wireLimits)(h.engine.SpaceLimits(c.Request().Context(), caller(c, space)))
}

func (h *handlers) ChangeSpaceLimits(c echo.Context, space string) error {
	change, err := readBody[wire.SpaceLimitsChange](c)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, wireLimits)(h.engine.ChangeSpaceLimits(c.Request().Context(), caller(c, space), engine.SpaceLimitsChange(change)))
}

func wireLimits(limits engine.SpaceLimits) wire.SpaceLimits {
	return wire.SpaceLimits{
		MaxDuration: engine.LimitText(limits.MaxDuration), MaxEnvironments: limits.MaxEnvironments, MaxPerOwner: limits.MaxPerOwner,
		LiveEnvironments: limits.Live.InSpace, ETag: etag(limits.Version),
	}
}

func (h *handlers) ListGrants(c echo.Context, space string) error {
	return answer(c, http.StatusOK, wireGrants)(h.engine.Grants(c.Request().Context(), caller(c, space)))
}

func (h *handlers) SetGrant(c echo.Context, space string) error {
	grant, err := readBody[wire.Grant](c)
	if err != nil {
		return err
	}
	return done(c, h.engine.SetGrant(c.Request().Context(), caller(c, space), engine.Grant{User: grant.User, Group: grant.Group, Role: engine.Role(grant.Role)}))
}

func wireSpaces(spaces []engine.Space) wire.SpaceList {
	return wire.SpaceList{Items: convertAll(spaces, func(s engine.Space) wire.Space { return wire.Space{Name: s.Name, Role: wire.Role(s.Role)} })}
}

func wireGrants(grants engine.Grants) wire.GrantList {
	return wire.GrantList{Items: convertAll(grants.Items, func(g engine.Grant) wire.Grant {
		return wire.Grant{User: g.User, Group: g.Group, Role: string(g.Role)}
	})}
}
