package standin

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/process"
)

// The stand-in starts several times in each run, so it does not wait for torq's other packages to initialise.
func init() {
	if len(os.Args) == 0 || filepath.Base(os.Args[0]) != linkName {
		return
	}
	// terraform-exec has its child killed with the agent, which would lose Terraform's state.
	runtime.LockOSThread()
	process.OutliveParent()
	// Not os.Exit, in which the race detector waits for a second.
	syscall.Exit(standInForTerraform())
}

// standInForTerraform returns the exit status.
func standInForTerraform() int {
	s := &standIn{dir: filepath.Dir(os.Args[0]), orders: make(chan order), signals: make(chan os.Signal, 1)}
	signal.Notify(s.signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// Caught rather than ignored, since Terraform would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	last, err := s.serve()
	if err != nil {
		fmt.Fprintln(os.Stderr, "torq:", err)
		return 1
	}
	fmt.Fprint(os.Stdout, last.Stdout)
	fmt.Fprint(os.Stderr, last.Stderr)
	if last.Failed {
		return 1
	}
	return 0
}

type standIn struct {
	dir     string
	orders  chan order
	signals chan os.Signal
}

func (s *standIn) serve() (exit, error) {
	busy := flock.New(filepath.Join(s.dir, busyFile))
	if err := busy.RLock(); err != nil {
		return exit{}, fmt.Errorf("mark the run as busy: %w", err)
	}
	defer busy.Close()
	conn, err := s.dial()
	if err != nil {
		return exit{}, fmt.Errorf("the run has ended: %w", err)
	}
	defer conn.Close()
	cwd, err := os.Getwd()
	key, keyErr := os.ReadFile(filepath.Join(s.dir, keyFile))
	if err := errors.Join(err, keyErr); err != nil {
		return exit{}, err
	}
	replies := gob.NewEncoder(conn)
	if err := replies.Encode(hello{Key: string(key), Args: os.Args[1:], Dir: cwd, Environ: os.Environ()}); err != nil {
		return exit{}, err
	}
	go s.readOrders(conn)
	for next := range s.orders {
		switch {
		case next.Exit != nil:
			return *next.Exit, nil
		case next.Start != nil:
			if err := replies.Encode(s.supervise(*next.Start)); err != nil {
				return exit{}, fmt.Errorf("the run has ended: %w", err)
			}
		}
	}
	return exit{Failed: true, Stderr: "torq: the run has ended\n"}, nil
}

func (s *standIn) dial() (net.Conn, error) {
	socket, err := os.Readlink(filepath.Join(s.dir, socketLink))
	if err != nil {
		return nil, err
	}
	return net.Dial("unix", socket)
}

func (s *standIn) readOrders(conn net.Conn) {
	defer close(s.orders)
	decoder := gob.NewDecoder(conn)
	for {
		var next order
		if decoder.Decode(&next) != nil {
			return
		}
		s.orders <- next
	}
}

func (s *standIn) supervise(program Program) done {
	var stderr process.Tail
	cmd := exec.Command(program.Path, program.Args...)
	cmd.Env, cmd.SysProcAttr, cmd.WaitDelay = program.Environ.List(), process.OwnGroup(syscall.SIGINT), process.Linger
	cmd.Stdout, cmd.Stderr = io.Discard, &stderr
	if !program.Quiet {
		cmd.Stdout, cmd.Stderr = lossy{os.Stdout}, io.MultiWriter(&stderr, lossy{os.Stderr})
	}
	if program.StdoutFile != "" {
		file, err := os.OpenFile(program.StdoutFile, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
		if err != nil {
			return done{Code: 1, Stderr: err.Error()}
		}
		defer file.Close()
		cmd.Stdout = io.MultiWriter(cmd.Stdout, file)
	}
	running := filepath.Join(s.dir, runningFile)
	dump := &dumpCatcher{to: cmd.Stderr}
	if program.Guarded {
		cmd.Stderr = dump
		if err := os.WriteFile(running, nil, 0o600); err != nil {
			return done{Code: 1, Stderr: err.Error()}
		}
	}
	if err := cmd.Start(); err != nil {
		if program.Guarded {
			_ = os.Remove(running)
		}
		return done{Code: 1, Stderr: err.Error()}
	}
	s.wait(cmd, program.StopAt)
	state := dump.release()
	if !cmd.ProcessState.Exited() {
		return done{Code: -1, Stderr: stderr.String() + "\n" + filepath.Base(program.Path) + " died: " + cmd.ProcessState.String()}
	}
	if state != nil {
		// A full disk may have no room for a new file.
		_ = os.Rename(running, filepath.Join(s.dir, printedFile))
	} else if program.Guarded {
		_ = os.Remove(running)
	}
	return done{Code: cmd.ProcessState.ExitCode(), Stderr: stderr.String(), State: state}
}

// wait passes on one interrupt at most, however many arrive: a second makes Terraform drop its state.
func (s *standIn) wait(cmd *exec.Cmd, stopAt time.Time) {
	var overdue <-chan time.Time
	if !stopAt.IsZero() {
		overdue = time.After(time.Until(stopAt))
	}
	group := -cmd.Process.Pid
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case <-exited:
		if !cmd.ProcessState.Exited() {
			// Its providers and provisioners would go on changing things, with nobody to record it.
			_ = syscall.Kill(group, syscall.SIGTERM)
		}
		return
	case <-s.orders:
	case <-s.signals:
	case <-overdue:
	}
	_ = cmd.Process.Signal(os.Interrupt)
	select {
	case <-exited:
		// Terraform leaves behind what an interrupted local-exec had started.
		_ = syscall.Kill(group, syscall.SIGTERM)
	case <-time.After(grain.Grace):
		_ = syscall.Kill(group, syscall.SIGKILL)
		<-exited
	}
}

// lossy never fails, so that Terraform is still drained after the caller has died.
type lossy struct{ to io.Writer }

func (l lossy) Write(p []byte) (int, error) {
	_, _ = l.to.Write(p)
	return len(p), nil
}
