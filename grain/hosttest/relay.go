package hosttest

import (
	"context"
	"net"
	"os"
	"sync/atomic"
	"syscall"
)

// Relay is a TCP proxy to a server, which a test can break. It refuses connections until Open.
type Relay struct {
	Port   int
	t      T
	socket *os.File
	target net.Addr
	muted  atomic.Bool
	whole  context.Context
	// Cut closes all connections, and those to come.
	Cut func()
}

// NewRelay binds a port without listening, so that no other test can take it.
func NewRelay(t T, target net.Addr) *Relay {
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(fd)
	syscall.ForkLock.RUnlock()
	must(t, err)
	r := &Relay{t: t, socket: os.NewFile(uintptr(fd), "relay"), target: target}
	t.Cleanup(func() { r.socket.Close() })
	must(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(fd)
	must(t, err)
	r.Port = bound.(*syscall.SockaddrInet4).Port
	r.whole, r.Cut = context.WithCancel(context.Background())
	return r
}

// Open starts to pass connections on.
func (r *Relay) Open() {
	must(r.t, syscall.Listen(int(r.socket.Fd()), 16))
	listener, err := net.FileListener(r.socket)
	must(r.t, err)
	ServeEach(r.t, listener, func(_ context.Context, client net.Conn) {
		server, err := net.Dial("tcp", r.target.String())
		if err != nil {
			client.Close()
			return
		}
		context.AfterFunc(r.whole, func() { client.Close() })
		go r.pass(client, server)
		r.pass(server, client)
	})
}

// Mute drops all data from now on, and leaves the connections open.
func (r *Relay) Mute() { r.muted.Store(true) }

func (r *Relay) pass(to, from net.Conn) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if err == nil && !r.muted.Load() {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
