package driver

import (
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
)

func TestALockIsOursOnlyIfAllOfItMatches(t *testing.T) {
	const complaint = `Error: Error acquiring the state lock

Lock Info:
  ID:        1234
  Path:      states/app.tfstate
  Operation: OperationTypeApply
  Who:       torq@agent
  Version:   1.15.5
  Created:   2026-01-05 10:00:01.5 +0000 UTC
  Info:
`
	started := time.Date(2026, 1, 5, 10, 0, 1, 0, time.UTC)
	left := grain.Lock{Who: "torq@agent", Operation: "OperationTypeApply", Version: "1.15.5", Started: started, Held: started.Add(time.Second)}
	if id, ours := identifyLock(complaint, left); id != "1234" || !ours {
		t.Errorf("got %q, %t", id, ours)
	}
	for _, change := range [][2]string{
		{"torq@", "alice@"}, {"@agent", "@laptop"}, {"Apply", "Plan"}, {"1.15.5", "1.9.8"},
		{":01.5", ":00.9"}, {":01.5", ":02.1"}, {"Created", "Made"}, {"1234", ""}, {"Lock Info", "Other"},
	} {
		if _, ours := identifyLock(strings.Replace(complaint, change[0], change[1], 1), left); ours {
			t.Errorf("a lock with %q for %q is taken for ours", change[1], change[0])
		}
	}
}
