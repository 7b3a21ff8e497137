package storetest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/torq-env/torq/grain/tool/tooltest"
)

const (
	version = "18.6"
	// nobody is the user that runs PostgreSQL for root, since it refuses to run as root.
	nobody = 65534
)

// Server is a PostgreSQL on loopback.
type Server struct {
	programs, dir, setting string
	port                   int
	databases              atomic.Int64
	process                *exec.Cmd
	exited                 chan struct{}
}

// NewServer starts a server for one test, which may crash it.
func NewServer(t testing.TB) *Server {
	t.Helper()
	tooltest.RequireHeavy(t, "PostgreSQL")
	s, err := newServer()
	check(t, err)
	t.Cleanup(func() {
		if err := s.Remove(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// StartDurable starts a server that syncs its commits to disk, for a benchmark.
func StartDurable() (*Server, error) { return start("fsync=on") }

func newServer() (*Server, error) { return start("fsync=off") }

func start(setting string) (s *Server, err error) {
	prefix, temp := tooltest.Cached("postgresql-"+version), os.TempDir()
	if os.Geteuid() == 0 {
		// The user nobody may be unable to enter root's folders.
		prefix, temp = "/tmp/torq-test/postgresql-"+version, "/tmp"
	}
	if err := tooltest.Install(prefix, "postgresql=="+version); err != nil {
		return nil, err
	}
	s = &Server{setting: setting, programs: filepath.Join(prefix, "bin")}
	if s.dir, err = os.MkdirTemp(temp, "torq-postgres-"); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		if err := os.Chown(s.dir, nobody, nobody); err != nil {
			return nil, err
		}
	}
	// Like most installations, it sorts text differently from SQLite.
	initialise := s.command("initdb", "--pgdata=data", "--username=torq", "--auth=trust", "--no-sync",
		"--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en")
	if out, err := initialise.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	// Somebody else may take the port first.
	for range 3 {
		if s.port, err = freePort(); err == nil {
			err = s.Start()
		}
		if err == nil {
			return s, nil
		}
	}
	return nil, errors.Join(err, s.Remove())
}

// freePort picks a port below the ephemeral range, so that it is still free after a restart.
func freePort() (port int, err error) {
	for range 100 {
		port = 20000 + int(time.Now().UnixNano()/1000%10000)
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, program), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

// Start starts it again after a Crash, and waits until it answers.
func (s *Server) Start() error {
	logFile := filepath.Join(s.dir, "log")
	log, err := os.Create(logFile)
	if err != nil {
		return err
	}
	defer log.Close()
	process, exited := s.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", fmt.Sprint(s.port), "-k", "",
		"-c", s.setting, "-c", "max_connections=400", "-c", "dynamic_shared_memory_type=mmap"), make(chan struct{})
	process.Stderr = log
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	for s.exec("SELECT 1") != nil {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-exited:
			output, _ := os.ReadFile(logFile)
			return fmt.Errorf("PostgreSQL did not start:\n%s", output)
		}
	}
	return nil
}

// Crash stops it at once, without a checkpoint or a message to its clients.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		<-s.exited
	}
}

// Remove stops it, and removes its files.
func (s *Server) Remove() error {
	s.Crash()
	return os.RemoveAll(s.dir)
}

// Database returns the URL of a new, empty database.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test", s.databases.Add(1))
	if err := s.exec("CREATE DATABASE " + name + " STRATEGY FILE_COPY"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.exec("DROP DATABASE " + name + " WITH (FORCE)") })
	return s.URL(name)
}

// URL returns the URL of one of its databases.
func (s *Server) URL(database string) string {
	return fmt.Sprintf("postgres://torq@127.0.0.1:%d/%s?sslmode=disable", s.port, database)
}

func (s *Server) exec(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
