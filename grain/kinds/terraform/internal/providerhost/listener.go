package providerhost

import (
	"net"
	"sync/atomic"
)

// groupListener accepts only the members of one process group. Terraform cannot authenticate to a provider that it did
// not start, and not every sandbox hides the socket from other runs.
type groupListener struct {
	net.Listener
	group   int
	refused *atomic.Bool
}

func (l groupListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		} else if isInGroup(conn.(*net.UnixConn), l.group) {
			return namedConn{conn, &net.UnixAddr{Net: "unix"}}, nil
		}
		l.refused.Store(true)
		_ = conn.Close()
	}
}

// namedConn gives a connection a unique remote address, by which the proxy tells callers apart.
type namedConn struct {
	net.Conn
	caller *net.UnixAddr
}

func (c namedConn) RemoteAddr() net.Addr { return c.caller }
