package api_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/torq-env/torq/api/wire"
)

func TestAGateShowsInTheInboxAndTheRuns(t *testing.T) {
	f := newFixture(t)
	env := f.start("demo", nil)
	f.reachGate()
	var inbox wire.Inbox
	var runs wire.RunList
	check(t, json.Unmarshal([]byte(f.asAdmin(http.MethodGet, "/spaces/default/approvals", "").body), &inbox),
		json.Unmarshal([]byte(f.asAdmin(http.MethodGet, environments+"/demo/grains/my%20app/runs", "").body), &runs))
	if len(inbox.Items) != 1 || inbox.Items[0].EnvironmentID != env.ID || inbox.Items[0].Digest != "d1" || inbox.Items[0].Refusal != "" {
		t.Errorf("the inbox is %+v", inbox)
	}
	if len(runs.Items) != 1 || runs.Items[0].Outcome != "planned" || runs.Items[0].EndedAt == nil {
		t.Errorf("the runs are %+v", runs)
	}
}
