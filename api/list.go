package api

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/paging"
)

func (h *handlers) ListEnvironments(c echo.Context, space string, params wire.ListEnvironmentsParams) error {
	limit, err := pageLimit(params.Limit)
	if err != nil {
		return err
	}
	filter := envs.Filter{WithEnded: params.All, Owner: params.Owner, Blueprint: params.Blueprint, Labels: params.Label}
	for _, statuses := range params.Status {
		filter.Statuses = append(filter.Statuses, strings.Split(statuses, ",")...)
	}
	if params.Brief {
		return answer(c, http.StatusOK, func(page paging.Page[envs.Summary]) wire.EnvironmentPage {
			return wire.EnvironmentPage{
				Items: jsonlist.Map(page.Items, func(s envs.Summary) wire.Environment { return wireSummary(space, s) }),
				Next:  page.Next,
			}
		})(h.engine.Envs.Summaries(ctx(c), caller(c, space), filter, params.Cursor, limit))
	}
	// The engine ends a page of large environments early, so the reply may take several.
	list := jsonlist.New(c.Response(), `{"items":[`)
	for cursor := params.Cursor; ; {
		page, err := h.engine.Envs.List(ctx(c), caller(c, space), filter, cursor, limit-list.Count)
		for i := 0; i < len(page.Items) && err == nil; i++ {
			err = jsonlist.Add(list, wireEnvironment(page.Items[i]))
		}
		cursor = page.Next
		if err != nil {
			return list.Fail(err, h.process.Log)
		} else if cursor == "" || list.Count == limit || params.ShortPages {
			// An id needs no escapes.
			list.End(fmt.Sprintf(`],"next":%q}`+"\n", cursor))
			return nil
		}
	}
}

func wireSummary(space string, s envs.Summary) wire.Environment {
	return wire.Environment{
		ID: s.ID, Name: s.Name, Space: space, Blueprint: s.Blueprint, Owner: s.Owner,
		Status: wire.EnvironmentStatus(s.Status), Reason: s.Reason, Revision: s.Revision, Sequence: s.Sequence,
		CreatedAt: s.CreatedAt, ExpiresAt: timeOrNull(s.ExpiresAt), EndedAt: s.EndedAt, Labels: s.Labels,
		Inputs: wire.Values{}, Outputs: wire.Values{}, Grains: map[string]wire.Grain{},
	}
}
