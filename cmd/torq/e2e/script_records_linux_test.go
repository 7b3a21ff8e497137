package e2e

import (
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/store/storetest"
)

func init() {
	define("database VARIABLE", databaseCommand)
	define("sql STATEMENT...", sqlCommand)
	scriptCommands["server-disk"] = serverDiskCommand
}

func databaseCommand(ts *testscript.TestScript, args []string) {
	ts.Setenv(args[0], storetest.Postgres(testOf(ts)))
}

func sqlCommand(ts *testscript.TestScript, args []string) {
	execSQL(testOf(ts), databaseOf(ts), strings.Join(args, " "))
}

// serverDiskCommand has the kernel refuse every write of the server's process to a file, which takes no mount.
func serverDiskCommand(ts *testscript.TestScript, negated bool, args []string) {
	size, known := map[string]uint64{"full": 0, "free": unix.RLIM_INFINITY}[cli.OptionalArg(args, 0)]
	checkUsage(ts, !negated && known, "server-disk (full | free)")
	address, err := home.Home(ts.Getenv("TORQ_HOME")).Address()
	ts.Check(err)
	ts.Check(unix.Prlimit(address.PID, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}
