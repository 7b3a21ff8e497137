package torque

import (
	"net/http"
	"strings"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/engine/catalog"
)

type repository struct {
	Name   string    `json:"name"`
	URL    string    `json:"repository_url"`
	Branch string    `json:"branch"`
	Space  string    `json:"space_name"`
	Status string    `json:"status"`
	Errors []message `json:"errors"`
}

func listRepositories(c call) error {
	repositories, err := c.engine.Catalog.Repositories(c.ctx, c.caller)
	return answer(c, jsonlist.Map(repositories, func(r catalog.Repository) repository {
		if r.SyncError != "" {
			return repository{r.Name, r.URL, r.Branch, c.caller.Space, "Disconnected", []message{{r.SyncError}}}
		}
		return repository{r.Name, r.URL, r.Branch, c.caller.Space, "Connected", []message{}}
	}), err)
}

// addRepository replies after the first sync, so that the blueprints can be published at once.
func addRepository(c call) error {
	request, err := readBody[struct {
		Name   string `json:"repository_name"`
		URL    string `json:"repository_url"`
		Branch string `json:"branch"`
		Token  string `json:"access_token"`
	}](c)
	if err != nil {
		return err
	}
	to := catalog.Connection{Name: request.Name, URL: request.URL, Branch: request.Branch}
	// Torque's clients send a token with any URL, and the engine refuses one for a URL that is not HTTP.
	if strings.HasPrefix(strings.ToLower(request.URL), "http") {
		to.Secrets.Token = request.Token
	}
	_, err = c.engine.Catalog.AddRepository(c.ctx, c.caller, to)
	return c.done(http.StatusOK, err)
}

func removeRepository(c call) error {
	return c.done(http.StatusOK, c.engine.Catalog.RemoveRepository(c.ctx, c.caller, c.query("repository_name")))
}
