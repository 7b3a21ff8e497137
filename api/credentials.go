package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/spaces"
)

func (h *handlers) ListCredentials(c echo.Context, space string) error {
	return answerList[wire.CredentialList](c, wireCredential)(h.engine.Spaces.Credentials(ctx(c), caller(c, space)))
}

func (h *handlers) GetCredential(c echo.Context, space, name string) error {
	named := findNamed("credential", name, func(credential spaces.Credential) bool { return credential.Name == name })
	return answer(c, http.StatusOK, wireCredential)(named(h.engine.Spaces.Credentials(ctx(c), caller(c, space))))
}

func (h *handlers) SetCredential(c echo.Context, space, name string) error {
	return command(c, http.StatusOK, wireCredential, func(body wire.CredentialRequest) (spaces.Credential, error) {
		change := spaces.CredentialChange{Name: name, Type: body.Type, Description: body.Description, Values: body.Values, Keep: body.Keep}
		return h.engine.Spaces.SetCredential(ctx(c), caller(c, space), change)
	})
}

func (h *handlers) RemoveCredential(c echo.Context, space, name string) error {
	return done(c, h.engine.Spaces.RemoveCredential(ctx(c), caller(c, space), name))
}

func wireCredential(c spaces.Credential) wire.Credential {
	return wire.Credential{
		Name: c.Name, Type: c.Type, Description: c.Description, Variables: c.Variables, UpdatedAt: c.UpdatedAt, ETag: etag(c.Version),
	}
}
