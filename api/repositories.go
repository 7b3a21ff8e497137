package api

import (
	"cmp"
	"io"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/fault"
)

func (h *handlers) ListRepositories(c echo.Context, space string) error {
	return answerList[wire.RepositoryList](c, wireRepository(space))(h.engine.Catalog.Repositories(ctx(c), caller(c, space)))
}

func (h *handlers) GetRepository(c echo.Context, space, name string) error {
	named := findNamed("repository", name, func(repository catalog.Repository) bool { return repository.Name == name })
	return answer(c, http.StatusOK, wireRepository(space))(named(h.engine.Catalog.Repositories(ctx(c), caller(c, space))))
}

func (h *handlers) AddRepository(c echo.Context, space string) error {
	return command(c, http.StatusCreated, wireRepository(space), func(request wire.RepositoryRequest) (catalog.Repository, error) {
		return h.engine.Catalog.AddRepository(ctx(c), caller(c, space), connection(request))
	})
}

func (h *handlers) ChangeRepository(c echo.Context, space, name string) error {
	request, err := readBody[wire.RepositoryRequest](c)
	if err != nil {
		return err
	} else if request.Name != "" && request.Name != name {
		return fault.Field("name", "a repository cannot be renamed, since blueprints name it as their store; add it again")
	}
	request.Name = name
	return answer(c, http.StatusOK, wireRepository(space))(h.engine.Catalog.ChangeRepository(ctx(c), caller(c, space), connection(request)))
}

func (h *handlers) RemoveRepository(c echo.Context, space, name string) error {
	return done(c, h.engine.Catalog.RemoveRepository(ctx(c), caller(c, space), name))
}

func (h *handlers) SyncRepository(c echo.Context, space, name string) error {
	return answer(c, http.StatusOK, wireRepository(space))(h.engine.Catalog.SyncRepository(ctx(c), caller(c, space), name))
}

func (h *handlers) ReceivePush(c echo.Context, space, name string) error {
	request := c.Request()
	header := request.Header.Get
	_, password, _ := request.BasicAuth()
	push := catalog.Push{
		Body: io.LimitReader(request.Body, maxRequest),
		// The second header has SHA-256 from Bitbucket, but SHA-1 from the hosts that send the first.
		Signature: cmp.Or(header("X-Hub-Signature-256"), header("X-Hub-Signature")),
		Token:     cmp.Or(header("X-Gitlab-Token"), password),
		Standard:  catalog.StandardSignature{ID: header("Webhook-Id"), Timestamp: header("Webhook-Timestamp"), Signatures: header("Webhook-Signature")},
	}
	if err := h.engine.Catalog.ReceivePush(request.Context(), space, name, push); err != nil {
		return err
	}
	return c.NoContent(http.StatusAccepted)
}

func connection(request wire.RepositoryRequest) catalog.Connection {
	return catalog.Connection{Name: request.Name, URL: request.URL, Branch: request.Branch, Clear: request.Clear, Secrets: catalog.RepositorySecrets{
		Username: request.Username, Token: request.Token, SSHKey: request.SSHKey,
		KnownHosts: request.KnownHosts, CACert: request.CACert, WebhookSecret: request.WebhookSecret, InsecureHTTP: request.InsecureHTTP,
	}}
}

func wireRepository(space string) func(catalog.Repository) wire.Repository {
	return func(r catalog.Repository) wire.Repository {
		return wire.Repository{
			Name: r.Name, URL: r.URL, Branch: r.Branch, Commit: r.Commit, Credentials: r.Credentials,
			SyncedAt: r.SyncedAt, SyncError: r.SyncError, Blueprints: r.Blueprints, WebhookSecret: r.WebhookSecret,
			SyncFailedAt: r.SyncFailedAt, InsecureHTTP: r.InsecureHTTP, ETag: etag(r.Version),
			WebhookPath: prefix + "/spaces/" + url.PathEscape(space) + "/repositories/" + url.PathEscape(r.Name) + "/push",
		}
	}
}
