package e2e

import (
	"regexp"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["until"] = untilCommand
	scriptCommands["lapse"] = lapseCommand
}

// untilCommand is `until REGEXP PROGRAM ARG...`. It runs the program again and again, until its stdout matches.
func untilCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) >= 2, "until REGEXP PROGRAM ARG...")
	pattern := regexp.MustCompile("(?m)" + args[0])
	if !eventually(func() bool { return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) }) {
		ts.Fatalf("gave up waiting")
	}
}

// lapseCommand expires every lease, so that no script has to race a short one.
func lapseCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) == 0, "lapse")
	execSQL(testOf(ts), databaseOf(ts), `UPDATE runs SET lease_until = 1 WHERE closed_at = 0 AND claimed_at > 0;
		UPDATE instances SET changed_at = (SELECT sequence + 1 FROM environments WHERE id = environment_id);
		UPDATE environments SET wake_at = 1 WHERE status <> 'ended'`)
}
