// Package standin lets torq stand in for the terraform binary.
//
// Terragrunt and terraform-exec call a link to torq. That process, the stand-in, decides nothing: it sends its
// arguments to the run over a private socket, and starts the real Terraform as the run instructs. As Terraform's
// parent, it can interrupt Terraform alone, and exactly once. It outlives the run's process: when the socket closes, it
// interrupts Terraform and waits for it to save its state.
package standin

import (
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/torq-env/torq/grain/internal/process"
)

// linkName is the base name of the link under which torq acts as the stand-in.
const linkName = "torq-stand-in"

// Files beside the link.
const (
	// socketLink points at the socket, whose own path must be short.
	socketLink = "stand-in.socket"
	// keyFile holds a key that callers must send, since not every sandbox hides the socket from other runs.
	keyFile = "stand-in.key"
	// busyFile is share-locked by every live stand-in.
	busyFile = "stand-in.busy"
	// runningFile exists from just before a guarded Terraform starts until it has exited by itself.
	runningFile = "stand-in.running"
	// printedFile exists once a guarded Terraform has printed a state that it could not write.
	printedFile = "stand-in.printed"
)

// hello opens a connection. Messages are gob, which keeps bytes that are not UTF-8.
type hello struct {
	Key     string
	Args    []string
	Dir     string
	Environ []string
}

// instruction is one of: start a program, interrupt it, or exit.
type instruction struct {
	Start     *Program
	Interrupt bool
	Exit      *exit
}

type exit struct {
	Failed         bool
	Stdout, Stderr string
}

// The stand-in starts several times in each run, so it runs in init, and blocks the initialisation of torq's other
// packages. Package providerhost is among the last of those, so the stand-in unblocks them only when it needs a host.
var (
	hostWanted = make(chan struct{})
	hostGiven  = make(chan ListenFunc)
)

func isStandIn() bool { return len(os.Args) > 0 && filepath.Base(os.Args[0]) == linkName }

func init() {
	if !isStandIn() {
		return
	}
	// terraform-exec has its child killed with the agent, which would lose Terraform's state.
	process.OutliveParent()
	go func() {
		// Terraform is interrupted when the thread that started it ends.
		runtime.LockOSThread()
		// Not os.Exit, in which the race detector waits for a second.
		syscall.Exit(standInForTerraform())
	}()
	<-hostWanted
}

// ProvideHost is for the init function of the provider host. In a stand-in, it never returns.
func ProvideHost(listen ListenFunc) {
	if isStandIn() {
		hostGiven <- listen
		select {}
	}
}

// standInForTerraform returns the exit status.
func standInForTerraform() int {
	s := &standIn{dir: filepath.Dir(os.Args[0]), instructions: make(chan instruction), signals: make(chan os.Signal, 1)}
	s.listenFunc = sync.OnceValue(func() ListenFunc {
		close(hostWanted)
		return <-hostGiven
	})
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
	dir          string
	instructions chan instruction
	signals      chan os.Signal
	// sockets is the run's private folder for sockets, which has a short path.
	sockets    string
	listenFunc func() ListenFunc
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
	go s.readInstructions(conn)
	for next := range s.instructions {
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
	s.sockets = filepath.Dir(socket)
	return net.Dial("unix", socket)
}

func (s *standIn) readInstructions(conn net.Conn) {
	defer close(s.instructions)
	decoder := gob.NewDecoder(conn)
	for {
		var next instruction
		if decoder.Decode(&next) != nil {
			return
		}
		s.instructions <- next
	}
}
