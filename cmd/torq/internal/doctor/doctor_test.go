package doctor

import (
	"slices"
	"testing"
	"time"

	"github.com/torq-env/torq/api/wire"
)

func TestVerdicts(t *testing.T) {
	now := time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	expired := func(status wire.EnvironmentStatus, ago time.Duration) []Finding {
		return CheckEnvironments([]wire.Environment{{Status: status, ExpiresAt: new(now.Add(-ago))}}, "default", now)
	}
	for name, c := range map[string]struct {
		found []Finding
		want  []Status
	}{
		"room":               {[]Finding{checkFreeSpace("d", "V", 3<<30), checkFreeSpace("d", "V", 1<<30), checkFreeSpace("d", "V", 1<<20)}, []Status{OK, Warning, Problem}},
		"no agent":           {CheckAgents(nil), []Status{Problem}},
		"all agents away":    {CheckAgents([]wire.Agent{{}}), []Status{Problem}},
		"some agents away":   {CheckAgents([]wire.Agent{{Processes: 1}, {}, {Queued: 1}}), []Status{OK, Warning, Problem}},
		"only the built-in":  {CheckAgents([]wire.Agent{{BuiltIn: true, Processes: 1}, {}}), []Status{OK, Problem}},
		"not yet due":        {expired(wire.Active, -time.Minute), []Status{OK}},
		"just expired":       {expired(wire.Ending, time.Minute), []Status{Warning}},
		"long overdue":       {expired(wire.Ending, 2*time.Hour), []Status{Problem}},
		"failed to be ended": {expired(wire.EndFailed, -time.Hour), []Status{Problem}},
	} {
		var got []Status
		for _, finding := range c.found {
			if got = append(got, finding.Status); (finding.Advice == "") != (finding.Status == OK) {
				t.Errorf("%s: %+v", name, finding)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
