package environments

import (
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/paging"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

const pageSize = 50

var statusOptions = []ui.Option{
	{Value: "", Label: "Not ended"}, {Value: "any", Label: "Any status"},
	{Value: "active", Label: "Active"}, {Value: "launching,updating,ending", Label: "In progress"},
	{Value: "awaiting_approval", Label: "Awaiting approval"}, {Value: "failed,end_failed", Label: "Failed"}, {Value: "ended", Label: "Ended"},
}

type list struct {
	paging.Page[envs.Summary]
	path  string
	query url.Values
}

func showList(r *site.Request) (err error) {
	l := list{path: r.Path("environments"), query: r.URL.Query()}
	typed := func(name string) string { return strings.TrimSpace(l.query.Get(name)) }
	filter := envs.Filter{
		Search:    envs.Search{Name: typed("q"), Owner: typed("owner"), Blueprint: typed("blueprint"), Label: typed("label")},
		WithEnded: l.query.Get("status") == "any",
	}
	if l.mine() {
		filter.Search.Owner, filter.OwnerID = "", r.Caller.ID()
	}
	if status := l.query.Get("status"); status != "" && !filter.WithEnded {
		filter.Statuses = strings.Split(status, ",")
	}
	if l.Page, err = r.Engine.Envs.Summaries(r.Context(), r.Caller, filter, l.query.Get("cursor"), pageSize); err != nil {
		return err
	}
	return r.Page(http.StatusOK, frame("Environments"), listPage(l))
}

func (l list) mine() bool { return l.query.Get("mine") != "" }

func (l list) filtered() bool {
	return l.query.Get("q")+l.query.Get("status")+l.query.Get("owner")+l.query.Get("blueprint")+l.query.Get("label") != ""
}

// with is the address of the first page, with one parameter changed.
func (l list) with(name, value string) string {
	query := maps.Clone(l.query)
	query.Del("cursor")
	query.Set(name, value)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return strings.TrimSuffix(l.path+"?"+query.Encode(), "?")
}
