package e2e

import (
	"database/sql"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/torq-env/torq/store/storetest"
)

// TestHeavy_Servers runs a script that has a PostgreSQL to itself, at $TORQ_DATABASE_URL.
func TestHeavy_Servers(t *testing.T) {
	t.Parallel()
	database := storetest.NewServer(t)
	url := database.Database(t)
	db := storetest.SQL(t, url)
	testscript.Run(t, scriptParams(t, "testdata/servers", map[string]scriptCommand{
		"crash-postgres": func(*testscript.TestScript, bool, []string) { database.Crash() },
		"start-postgres": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Check(database.Start()) },
		"await-leader":   func(ts *testscript.TestScript, _ bool, _ []string) { awaitLeader(ts, db) },
	}, "TORQ_DATABASE_URL="+url))
}

// awaitLeader waits until the background work has another leader than $LEADER, and sets that.
func awaitLeader(ts *testscript.TestScript, db *sql.DB) {
	var leader string
	if !eventually(func() bool {
		return db.QueryRow(`SELECT leader_id FROM river_leader WHERE leader_id <> $1`, ts.Getenv("LEADER")).Scan(&leader) == nil
	}) {
		ts.Fatalf("no new leader was elected")
	}
	ts.Setenv("LEADER", leader)
}
