package web_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/web/internal/webtest"
)

func TestAPrunedLogOrPlanSaysSo(t *testing.T) {
	t.Parallel()
	l := launchBlueprint(t, gatedModule)
	_, err := l.Engine.Teardown.End(t.Context(), l.Admin, l.id, teardown.End{})
	later := time.Now().Add(time.Hour)
	webtest.Check(t, err, l.Records.Prune(t.Context(), later, later))
	const says = "logs and plans of demo are no longer kept"
	v := l.As("reader", access.Viewer)
	v.Get(l.path).Is(http.StatusOK).Has(says).Lacks("log.txt")
	v.Get(l.path + "/log").Is(http.StatusOK).Has(says)
	v.Get(l.path + "/log.txt").Is(http.StatusNotFound).Has(says)
	v.Get(l.path + "/plan?grain=app").Is(http.StatusNotFound).Has(says)
}
