package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/notify"
	"github.com/torq-env/torq/engine/paging"
	"github.com/torq-env/torq/engine/spaces"
)

func (h *handlers) ListSpaces(c echo.Context) error {
	return answerList[wire.SpaceList](c, wireSpace)(h.engine.Spaces.List(ctx(c), caller(c, access.AllSpaces)))
}

func (h *handlers) CreateSpace(c echo.Context) error {
	return command(c, http.StatusCreated, wireSpace, func(request wire.SpaceRequest) (spaces.Space, error) {
		err := h.engine.Spaces.Create(ctx(c), caller(c, access.AllSpaces), request.Name)
		return spaces.Space{Name: request.Name, Role: access.Admin}, err
	})
}

func (h *handlers) RemoveSpace(c echo.Context, space string) error {
	return done(c, h.engine.Spaces.Remove(ctx(c), caller(c, access.AllSpaces), space))
}

func (h *handlers) GetSpaceLimits(c echo.Context, space string) error {
	return answer(c, http.StatusOK, wireLimits)(h.engine.Spaces.Limits(ctx(c), caller(c, space)))
}

func (h *handlers) ChangeSpaceLimits(c echo.Context, space string) error {
	return command(c, http.StatusOK, wireLimits, func(change wire.SpaceLimitsChange) (spaces.Limits, error) {
		return h.engine.Spaces.ChangeLimits(ctx(c), caller(c, space), spaces.LimitsChange(change))
	})
}

func wireLimits(limits spaces.Limits) wire.SpaceLimits {
	return wire.SpaceLimits{
		MaxDuration: spaces.FormatDurationLimit(limits.MaxDuration), MaxEnvironments: limits.MaxEnvironments, MaxPerOwner: limits.MaxPerOwner,
		LiveEnvironments: limits.Live.InSpace, ETag: etag(limits.Version),
	}
}

func (h *handlers) ListGrants(c echo.Context, space string) error {
	return answer(c, http.StatusOK, wireGrants)(h.engine.Access.Grants(ctx(c), caller(c, space)))
}

func (h *handlers) SetGrant(c echo.Context, space string) error {
	body, err := readBody[wire.Grant](c)
	if err != nil {
		return err
	}
	grant := access.Grant{User: body.User, Group: body.Group, Role: access.Role(body.Role)}
	return done(c, h.engine.Access.SetGrant(ctx(c), caller(c, space), grant))
}

func wireSpace(s spaces.Space) wire.Space { return wire.Space{Name: s.Name, Role: wire.Role(s.Role)} }

func wireGrants(grants access.Grants) wire.GrantList {
	return wire.GrantList{Items: jsonlist.Map(grants.Items, func(g access.Grant) wire.Grant {
		return wire.Grant{User: g.User, Group: g.Group, Role: string(g.Role)}
	})}
}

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

func (h *handlers) ListWebhooks(c echo.Context, space string) error {
	return answerList[wire.WebhookList](c, wireWebhook)(h.engine.Notify.Webhooks(ctx(c), caller(c, space)))
}

func (h *handlers) AddWebhook(c echo.Context, space string) error {
	request, err := readBody[wire.WebhookRequest](c)
	if err != nil {
		return err
	}
	hook := notify.WebhookRequest{Name: request.Name, URL: request.URL, Format: request.Format, Secret: request.Secret, Events: request.Events}
	return answer(c, http.StatusCreated, func(secret string) wire.NewWebhook {
		return wire.NewWebhook{Name: hook.Name, Secret: secret}
	})(h.engine.Notify.AddWebhook(ctx(c), caller(c, space), hook))
}

func (h *handlers) RemoveWebhook(c echo.Context, space, name string) error {
	return done(c, h.engine.Notify.RemoveWebhook(ctx(c), caller(c, space), name))
}

func (h *handlers) TestWebhook(c echo.Context, space, name string) error {
	return answer(c, http.StatusOK, wireWebhook)(h.engine.Notify.TestWebhook(ctx(c), caller(c, space), name))
}

func wireWebhook(hook notify.Webhook) wire.Webhook {
	return wire.Webhook{
		Name: hook.Name, Host: hook.Host, Format: hook.Format, Events: append([]string{}, hook.Events...),
		DeliveredAt: timeOrNull(hook.DeliveredAt), LastError: hook.LastError,
	}
}
