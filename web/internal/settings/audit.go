package settings

import (
	"maps"
	"net/url"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/web/internal/site"
)

const auditPageSize = 50

func audit() section {
	return section{
		name: "audit", title: "Audit log", icon: "list", reader: access.Admin, about: "Who did what, newest first.",
		list: func(r *site.Request) (templ.Component, error) {
			query := r.URL.Query()
			filter := access.AuditFilter{Search: query.Get("q"), WithAccount: true}
			page, err := r.Engine.Access.AuditLog(r.Context(), scopedCaller(r), filter, query.Get("cursor"), auditPageSize)
			return auditList(page, query), err
		},
	}
}

func atCursor(query url.Values, cursor string) string {
	moved := maps.Clone(query)
	moved.Set("cursor", cursor)
	return "?" + moved.Encode()
}
