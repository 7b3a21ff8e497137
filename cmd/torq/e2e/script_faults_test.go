package e2e

import (
	"database/sql"
	"regexp"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/torq-env/torq/cmd/torq/internal/home"
)

func init() {
	scriptCommands["until"] = untilCommand
	scriptCommands["lapse"] = lapseCommand
}

// untilCommand is `until REGEXP PROGRAM ARG...`. It runs the program again and again, until its stdout matches.
func untilCommand(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) >= 2, "until REGEXP PROGRAM ARG...")
	pattern := regexp.MustCompile("(?m)" + args[0])
	if !eventually(func() bool { return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) }) {
		ts.Fatalf("gave up waiting")
	}
}

// lapseCommand plays the clock, so that no script races a short lease: it has every lease run out.
func lapseCommand(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) == 0, "lapse")
	db, err := sql.Open("sqlite3", home.Home(ts.Getenv("TORQ_HOME")).Database()+"?_busy_timeout=60000")
	ts.Check(err)
	defer db.Close()
	_, err = db.Exec(`UPDATE runs SET lease_until = 1 WHERE closed_at = 0 AND claimed_at > 0;
		UPDATE instances SET changed_at = (SELECT sequence + 1 FROM environments WHERE id = environment_id);
		UPDATE environments SET wake_at = 1 WHERE status <> 'ended'`)
	ts.Check(err)
}
