package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/torq-env/torq/store/storetest"
)

// TestHeavy_Sandbox runs its scripts on the built-in agent and on a remote one, with namespaces, Landlock and both. It
// also runs them with --no-sandbox, where every attempt must succeed, to show that it is the sandbox that stops them.
func TestHeavy_Sandbox(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, lacks, conditions string }{
		{"built-in,both", "nothing", "confined mounts scoped"},
		{"built-in,landlock", "mounts", "confined scoped"},
		{"remote,namespaces", "landlock", "remote confined mounts"},
		{"remote,landlock", "namespaces", "remote confined scoped"},
		{"built-in,off", "nothing", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			runSandboxScripts(t, "testdata/sandbox", c.lacks, strings.Fields(c.conditions))
		})
	}
	t.Run("once", func(t *testing.T) {
		t.Parallel()
		runSandboxScripts(t, "testdata/sandbox/once", "nothing", nil)
	})
}

func runSandboxScripts(t *testing.T, dir, lacks string, conditions []string) {
	if slices.Contains(conditions, "mounts") || landlockGovernsSockets() {
		conditions = append(conditions, "sockets")
	}
	params := scriptParams(t, dir, map[string]scriptCommand{"database-socket": databaseSocketCommand(t)},
		"TG="+newestTerragrunt, "ENGINE=terraform", "TF="+newestTerraform, "LACKS="+lacks,
		fmt.Sprint("NO_AGENT=--no-agent=", slices.Contains(conditions, "remote")), fmt.Sprint("NO_SANDBOX=--no-sandbox=", !slices.Contains(conditions, "confined")))
	params.Condition = func(name string) (bool, error) { return slices.Contains(conditions, name), nil }
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		self, err := os.Executable()
		return errors.Join(err, setUp(env), os.Symlink(self, filepath.Join(env.WorkDir, ".bin", "without")))
	}
	testscript.Run(t, params)
}

// landlockGovernsSockets asks the kernel. Where it does not, the scripts check that a socket is all that a run reaches.
func landlockGovernsSockets() bool {
	const first = 9
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && version >= first
}

// databaseSocketCommand is `database-socket`. It sets $TORQ_DATABASE_URL to an empty database, by way of the Unix socket $SOCKET.
func databaseSocketCommand(t *testing.T) scriptCommand {
	return func(ts *testscript.TestScript, _ bool, _ []string) {
		address, err := url.Parse(storetest.NewServer(t).Database(t))
		ts.Check(err)
		// A socket's path must be short.
		dir, err := os.MkdirTemp("/tmp", "torq-socket-")
		ts.Check(err)
		socket := filepath.Join(dir, ".s.PGSQL."+address.Port())
		listener, err := net.Listen("unix", socket)
		ts.Check(err)
		ts.Defer(func() { _, _ = listener.Close(), os.RemoveAll(dir) })
		go relay(listener, address.Host)
		ts.Setenv("SOCKET", socket)
		ts.Setenv("TORQ_DATABASE_URL", fmt.Sprintf("postgres://%s@%s?host=%s&port=%s", address.User, address.Path, dir, address.Port()))
	}
}

func relay(listener net.Listener, address string) {
	for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
		if server, err := net.Dial("tcp", address); err == nil {
			go func() { _, _ = io.Copy(server, caller); _ = server.Close() }()
			go func() { _, _ = io.Copy(caller, server); _ = caller.Close() }()
		}
	}
}

// As `without WHAT,... PROGRAM ARG...`, the tests' binary becomes a program to which the kernel refuses namespaces, as in most
// containers; mounts, as Ubuntu does in a user namespace; or landlock, as an old kernel does.
func init() {
	if filepath.Base(os.Args[0]) != "without" {
		return
	}
	runtime.LockOSThread()
	program, err := exec.LookPath(os.Args[2])
	if err = errors.Join(err, refuseCalls(strings.Split(os.Args[1], ","))); err == nil {
		err = syscall.Exec(program, os.Args[2:], os.Environ())
	}
	panic(err)
}

func refuseCalls(lacks []string) error {
	const load, equals, hasBit, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JSET, unix.BPF_RET
	// The call's number is at offset 0, and its first argument at 16.
	filter := []unix.SockFilter{{Code: load}}
	for what, call := range map[string]uint32{"mounts": unix.SYS_MOUNT, "landlock": unix.SYS_LANDLOCK_CREATE_RULESET} {
		if slices.Contains(lacks, what) {
			filter = append(filter, unix.SockFilter{Code: equals, K: call, Jf: 1}, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)})
		}
	}
	if slices.Contains(lacks, "namespaces") {
		filter = append(filter, []unix.SockFilter{
			{Code: equals, K: unix.SYS_CLONE, Jf: 3}, {Code: load, K: 16}, {Code: hasBit, K: unix.CLONE_NEWUSER, Jf: 1},
			{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		}...)
	}
	filter = append(filter, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
