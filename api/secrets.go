package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/spaces"
)

func (h *handlers) ListParameters(c echo.Context, space string) error {
	return answerList[wire.ParameterList](c, wireParameter)(h.engine.Spaces.Parameters(ctx(c), caller(c, space)))
}

func (h *handlers) GetParameter(c echo.Context, space, name string) error {
	return answer(c, http.StatusOK, wireParameter)(h.engine.Spaces.Parameter(ctx(c), caller(c, space), name))
}

func (h *handlers) SetParameter(c echo.Context, space, name string) error {
	// A request with no value must not blank a token.
	body, err := readBody[struct {
		wire.ParameterRequest
		Value *string `json:"value"`
	}](c)
	if err != nil {
		return err
	} else if body.Value == nil {
		return fault.Field("value", `the field "value" is required`)
	}
	change := spaces.ParameterChange{Name: name, Value: body.Value, Sensitive: body.Sensitive, Description: body.Description}
	return answer(c, http.StatusOK, wireParameter)(h.engine.Spaces.SetParameter(ctx(c), caller(c, space), change))
}

func (h *handlers) RemoveParameter(c echo.Context, space, name string) error {
	return done(c, h.engine.Spaces.RemoveParameter(ctx(c), caller(c, space), name))
}

func (h *handlers) ListAccountParameters(c echo.Context) error {
	return h.ListParameters(c, access.AllSpaces)
}

func (h *handlers) GetAccountParameter(c echo.Context, name string) error {
	return h.GetParameter(c, access.AllSpaces, name)
}

func (h *handlers) SetAccountParameter(c echo.Context, name string) error {
	return h.SetParameter(c, access.AllSpaces, name)
}

func (h *handlers) RemoveAccountParameter(c echo.Context, name string) error {
	return h.RemoveParameter(c, access.AllSpaces, name)
}

func wireParameter(p spaces.Parameter) wire.Parameter {
	scope := "space"
	if p.Scope == access.AllSpaces {
		scope = "account"
	}
	return wire.Parameter{
		Name: p.Name, Value: p.Value, Sensitive: p.Sensitive, Description: p.Description, Scope: scope, UpdatedAt: p.UpdatedAt,
		ETag: etag(p.Version),
	}
}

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
