package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/store/storetest"
)

func init() {
	scriptCommands["torq"] = torqCommand
	define("exits STATUS PROGRAM [ARG...]", exitsCommand)
	scriptCommands["json"] = jsonCommand
	define("capture VARIABLE PATH", captureCommand)
	scriptCommands["await"] = awaitCommand
	define("expire NAME...", expireCommand)
	define("touch FILE...", touchCommand)
	define("nowhere TEXT DIR", nowhereCommand)
	scriptCommands["signal-server"] = signalServerCommand
	define("until REGEXP PROGRAM [ARG...]", untilCommand)
	define("lapse", lapseCommand)
}

func checkUsage(ts *testscript.TestScript, holds bool, usage string) {
	if !holds {
		ts.Fatalf("usage: %s", usage)
	}
}

func torqCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated, "exits STATUS torq ARG..., to say how it fails")
	ts.Check(ts.Exec("torq", args...))
}

func exitsCommand(ts *testscript.TestScript, args []string) {
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

// jsonAt follows a dotted path into the JSON on stdout, and returns a string's content or other compact JSON.
func jsonAt(ts *testscript.TestScript, path string) string {
	value := json.RawMessage(ts.ReadFile("stdout"))
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		if index, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &items) == nil && index < len(items) {
			value = items[index]
		} else if step == "length" && json.Unmarshal(value, &items) == nil {
			value = json.RawMessage(strconv.Itoa(len(items)))
		} else if json.Unmarshal(value, &members) == nil && members[step] != nil {
			value = members[step]
		} else {
			ts.Fatalf("stdout has no %q of %s", step, path)
		}
	}
	var compact bytes.Buffer
	ts.Check(json.Compact(&compact, value))
	return compact.String()
}

func unquoted(value string) string {
	var text string
	if strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &text) == nil {
		return text
	}
	return value
}

func jsonCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, len(args) == 3, "json PATH (= TEXT | == JSON | ~ REGEXP)")
	got, want := jsonAt(ts, args[0]), args[2]
	holds := map[string]func() bool{
		"=":  func() bool { return unquoted(got) == want },
		"==": func() bool { return got == want },
		"~":  func() bool { return regexp.MustCompile(want).MatchString(unquoted(got)) },
	}[args[1]]
	checkUsage(ts, holds != nil, "json PATH (= TEXT | == JSON | ~ REGEXP)")
	if holds() == negated {
		ts.Fatalf("%s is %s", args[0], got)
	}
}

func captureCommand(ts *testscript.TestScript, args []string) {
	ts.Setenv(args[0], unquoted(jsonAt(ts, args[1])))
}

func awaitCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, len(args) == 1 || len(args) == 2, "await FILE [REGEXP]")
	pattern := regexp.MustCompile("(?m)" + cli.OptionalArg(args, 1))
	if !eventually(func() bool {
		content, err := os.ReadFile(ts.MkAbs(args[0]))
		return (err == nil && pattern.Match(content)) != negated
	}) {
		ts.Fatalf("gave up waiting")
	}
}

// expireCommand moves an environment's expiry to now, so that no script has to race a real one.
func expireCommand(ts *testscript.TestScript, args []string) {
	for _, name := range args {
		expireNow(testOf(ts), databaseOf(ts), name)
	}
}

func expireNow(t testing.TB, database, name string) {
	t.Helper()
	const statement = `UPDATE environments SET expires_at = $1, wake_at = $1 WHERE name = $2`
	if rows := execSQL(t, database, statement, time.Now().UnixMilli(), name); rows != 1 {
		t.Fatalf("%d environments are named %s", rows, name)
	}
}

// execSQL returns how many rows the statement changed.
func execSQL(t testing.TB, database, statement string, args ...any) int64 {
	t.Helper()
	if !store.IsPostgres(database) {
		database += "?_busy_timeout=60000"
	}
	db := storetest.SQL(t, database)
	defer db.Close()
	result, err := db.Exec(statement, args...)
	must(t, err)
	rows, _ := result.RowsAffected()
	return rows
}

func databaseOf(ts *testscript.TestScript) string {
	return cmp.Or(ts.Getenv("TORQ_DATABASE_URL"), home.Home(ts.Getenv("TORQ_HOME")).Database())
}

func touchCommand(ts *testscript.TestScript, args []string) {
	for _, file := range args {
		ts.Check(os.WriteFile(ts.MkAbs(file), nil, 0o644))
	}
}

func nowhereCommand(ts *testscript.TestScript, args []string) {
	files := 0
	ts.Check(filepath.WalkDir(ts.MkAbs(args[1]), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if files++; bytes.Contains(content, []byte(args[0])) {
			ts.Fatalf("%s holds it", path)
		}
		return err
	}))
	if files == 0 {
		ts.Fatalf("%s has no files to look in", args[1])
	}
}

// signalServerCommand signals the server that this script's commands started. After KILL it waits for its death.
func signalServerCommand(ts *testscript.TestScript, negated bool, args []string) {
	signal := map[string]syscall.Signal{"KILL": syscall.SIGKILL, "TERM": syscall.SIGTERM, "INT": syscall.SIGINT}[cli.OptionalArg(args, 0)]
	checkUsage(ts, !negated && signal != 0, "signal-server (KILL | TERM | INT)")
	h := home.Home(ts.Getenv("TORQ_HOME"))
	address, err := h.Address()
	ts.Check(err)
	ts.Check(syscall.Kill(address.PID, signal))
	if signal == syscall.SIGKILL && !eventually(func() bool { alive, _ := h.InUse(); return !alive }) {
		ts.Fatalf("the server lives on")
	}
}

func testOf(ts *testscript.TestScript) testing.TB { return ts.Value("test").(testing.TB) }

// untilCommand runs the program again and again, until its stdout matches.
func untilCommand(ts *testscript.TestScript, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	if !eventually(func() bool { return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) }) {
		ts.Fatalf("gave up waiting")
	}
}

// lapseCommand expires every lease, so that no script has to race a short one.
func lapseCommand(ts *testscript.TestScript, _ []string) {
	execSQL(testOf(ts), databaseOf(ts), `UPDATE runs SET lease_until = 1 WHERE closed_at = 0 AND claimed_at > 0;
		UPDATE instances SET changed_at = (SELECT sequence + 1 FROM environments WHERE id = environment_id);
		UPDATE environments SET wake_at = 1 WHERE status <> 'ended'`)
}
