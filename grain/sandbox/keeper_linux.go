package sandbox

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A teardown may have to stop a process that the deploy left running, long before and under another agent. Landlock
// allows that signal only if both processes descend from the one that scoped signals. That process is the room's
// keeper. It starts everything that runs in the room, on request through its socket, and exits when the last process
// there has.

const (
	keeperName = "torq-keeper"
	// keySuffix names the file with the key that a caller must show, since not every kernel hides a socket.
	keySuffix = ".key"
	// keeperTimeout bounds one call, which a stopped process would otherwise hold up for ever.
	keeperTimeout = 30 * time.Second
)

// request is sent on the socket after the program's stdin and stderr. The keeper answers with an error's text, or an
// empty line.
type request struct {
	Key    string
	Launch launch
}

// startThroughKeeper uses the keeper at a socket, or else a new one.
func startThroughKeeper(socket string, l launch, stdin, stderr *os.File) error {
	address := &net.UnixAddr{Net: "unix", Name: socket}
	if conn, err := net.DialUnix("unix", nil, address); err == nil && callKeeper(conn, socket, l, stdin, stderr) == nil {
		return nil
	}
	_ = os.Remove(socket)
	if err := os.WriteFile(socket+keySuffix, []byte(rand.Text()), 0o600); err != nil {
		return err
	}
	listener, err := net.ListenUnix("unix", address)
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	listening, fileErr := listener.File()
	conn, dialErr := net.DialUnix("unix", nil, address)
	keeper := &exec.Cmd{
		Path: l.Path, Args: []string{keeperName, socket, fmt.Sprint(l.Namespaces)}, Env: []string{}, Dir: "/", Stdin: listening,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = errors.Join(fileErr, dialErr)
	if err == nil {
		err = keeper.Start()
	}
	_, _ = listening.Close(), listener.Close()
	if err != nil {
		if dialErr == nil {
			_ = conn.Close()
		}
		return err
	}
	go func() { _ = keeper.Wait() }()
	return callKeeper(conn, socket, l, stdin, stderr)
}

func callKeeper(conn *net.UnixConn, socket string, l launch, stdin, stderr *os.File) error {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(keeperTimeout))
	key, _ := os.ReadFile(socket + keySuffix)
	if _, _, err := conn.WriteMsgUnix([]byte{0}, unix.UnixRights(int(stdin.Fd()), int(stderr.Fd())), nil); err != nil {
		return err
	} else if err := json.NewEncoder(conn).Encode(request{string(key), l}); err != nil {
		return err
	}
	answer, err := io.ReadAll(conn)
	if string(answer) == "\n" {
		return nil
	}
	return errors.Join(fmt.Errorf("the keeper did not start it: %q", answer), err)
}

// runKeeper is the keeper's main loop. Its stdin is the listening socket, where the first caller is already waiting.
func runKeeper(socket string, withMounts bool) error {
	listener, err := net.FileListener(os.Stdin)
	key, keyErr := os.ReadFile(socket + keySuffix)
	if err := errors.Join(err, keyErr, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)); err != nil {
		return err
	}
	// Remove the socket last: once it is gone, a new keeper may create both files.
	defer os.Remove(socket)
	defer os.Remove(socket + keySuffix)
	if version, _ := landlockVersion(); version >= landlockSignals {
		if err := scopeSignals(withMounts); err != nil {
			return err
		}
	}
	exits, calls := make(chan os.Signal, 1), make(chan call)
	signal.Notify(exits, syscall.SIGCHLD)
	go receive(listener.(*net.UnixListener), key, calls)
	for first := time.After(keeperTimeout); ; {
		select {
		case c := <-calls:
			c.start()
		case <-exits:
		case <-first:
		}
		if !reap() {
			return nil
		}
	}
}

// reap reports whether any process is left.
func reap() bool {
	for {
		if pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
			return !errors.Is(err, unix.ECHILD)
		}
	}
}

// call is a request that has shown the key.
type call struct {
	launch
	conn  *net.UnixConn
	files []int
}

func receive(listener *net.UnixListener, key []byte, calls chan<- call) {
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			return
		}
		go func() {
			_ = conn.SetDeadline(time.Now().Add(keeperTimeout))
			c, control := call{conn: conn}, make([]byte, unix.CmsgSpace(2*4))
			_, size, _, _, _ := conn.ReadMsgUnix(make([]byte, 1), control)
			if messages, _ := unix.ParseSocketControlMessage(control[:max(size, 0)]); len(messages) == 1 {
				c.files, _ = unix.ParseUnixRights(&messages[0])
			}
			var r request
			if json.NewDecoder(conn).Decode(&r) != nil || len(c.files) != 2 || subtle.ConstantTimeCompare([]byte(r.Key), key) != 1 {
				c.close()
				return
			}
			c.launch = r.Launch
			calls <- c
		}()
	}
}

func (c call) start() {
	defer c.close()
	stdin, stderr := uintptr(c.files[0]), uintptr(c.files[1])
	_, err := syscall.ForkExec(c.Path, c.Args, &syscall.ProcAttr{
		Env: c.Env, Files: []uintptr{stdin, stderr, stderr}, Sys: withNamespaces(&syscall.SysProcAttr{Setsid: true}, c.Namespaces),
	})
	if err != nil {
		fmt.Fprint(c.conn, err)
	}
	fmt.Fprintln(c.conn)
}

func (c call) close() {
	for _, fd := range c.files {
		_ = unix.Close(fd)
	}
	_ = c.conn.Close()
}
