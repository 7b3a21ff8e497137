package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/spaces"
)

func (h *handlers) ListCredentials(c echo.Context, space string) error {
	return answer(c, http.StatusOK, func(credentials []spaces.Credential) wire.CredentialList {
		return wire.CredentialList{Items: convertAll(credentials, wireCredential)}
	})(h.engine.Spaces.Credentials(c.Request().Context(), caller(c, space)))
}

func (h *handlers) GetCredential(c echo.Context, space, name string) error {
	named := pick("credential", name, func(credential spaces.Credential) bool { return credential.Name == name })
	return answer(c, http.StatusOK, wireCredential)(named(h.engine.Spaces.Credentials(c.Request().Context(), caller(c, space))))
}

func (h *handlers) SetCredential(c echo.Context, space, name string) error {
	body, err := readBody[wire.CredentialRequest](c)
	if err != nil {
		return err
	}
	change := spaces.CredentialChange{Name: name, Type: body.Type, Description: body.Description, Values: body.Values, Keep: body.Keep}
	return answer(c, http.StatusOK, wireCredential)(h.engine.Spaces.SetCredential(c.Request().Context(), caller(c, space), change))
}

func (h *handlers) RemoveCredential(c echo.Context, space, name string) error {
	return done(c, h.engine.Spaces.RemoveCredential(c.Request().Context(), caller(c, space), name))
}

func wireCredential(c spaces.Credential) wire.Credential {
	return wire.Credential{Name: c.Name, Type: c.Type, Description: c.Description, Variables: c.Variables, UpdatedAt: c.UpdatedAt, ETag: etag(c.Version)}
}
