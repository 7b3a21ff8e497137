package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/paging"
)

func (h *handlers) ListAudit(c echo.Context, space string, params wire.ListAuditParams) error {
	limit, err := pageLimit(params.Limit)
	if err != nil {
		return err
	}
	filter := access.AuditFilter{Actor: params.Actor, Action: params.Action, Search: params.Search}
	return answer(c, http.StatusOK, wireAudit)(h.engine.Access.AuditLog(ctx(c), caller(c, space), filter, params.Cursor, limit))
}

func (h *handlers) ListAccountAudit(c echo.Context, params wire.ListAccountAuditParams) error {
	return h.ListAudit(c, access.AllSpaces, wire.ListAuditParams(params))
}

func wireAudit(page paging.Page[access.AuditEntry]) wire.AuditPage {
	return wire.AuditPage{Next: page.Next, Items: jsonlist.Map(page.Items, func(entry access.AuditEntry) wire.AuditEntry {
		return wire.AuditEntry{
			At: entry.At, Space: entry.Space, Actor: entry.Actor, Action: entry.Action,
			Target: entry.Target, EnvironmentID: entry.EnvironmentID, Detail: entry.Detail,
		}
	})}
}
