// Package web serves torq's pages: the catalog, environments, approvals and settings. They call the engine
// as the API does, so it alone decides who may do what.
package web

//go:generate go tool templ generate -log-level warn

import (
	"log/slog"
	"net/http"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/web/internal/approvals"
	"github.com/torq-env/torq/web/internal/catalog"
	"github.com/torq-env/torq/web/internal/environments"
	"github.com/torq-env/torq/web/internal/settings"
	"github.com/torq-env/torq/web/internal/signin"
	"github.com/torq-env/torq/web/internal/site"
)

type Config struct {
	// Local is true on the server that the CLI starts for one person.
	Local bool
	// Samples is where a git repository of the samples is written, if an admin asks for them.
	Samples string
	Log     *slog.Logger
}

// New returns the handler of every page.
func New(e *engine.Engine, config Config) http.Handler {
	pages := site.New(e, config.Log)
	pages.Local = config.Local
	signin.Mount(pages)
	environments.Mount(pages)
	approvals.Mount(pages)
	catalog.Mount(pages, config.Samples)
	settings.Mount(pages, e)
	return pages
}
