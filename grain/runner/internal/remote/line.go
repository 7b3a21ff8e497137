package remote

import (
	"context"
	"fmt"
	"net"
	"time"
)

// line ties together the network connections to a host. Cutting it closes them all, which frees
// whatever waits on one, in libraries that take no context too.
type line struct {
	context.Context
	cut context.CancelCauseFunc
}

func newLine() *line {
	ctx, cut := context.WithCancelCause(context.Background())
	return &line{ctx, cut}
}

func (l *line) hold(conn net.Conn) { context.AfterFunc(l, func() { conn.Close() }) }

// watch also cuts the line when nothing has arrived for a while. It uses no deadline, since a
// connection through a bastion has none.
func (l *line) watch(conn net.Conn, silence time.Duration) net.Conn {
	l.hold(conn)
	return &watchedConn{conn, silence, time.AfterFunc(silence, func() { l.cut(silentFor(silence)) })}
}

func silentFor(silence time.Duration) error { return fmt.Errorf("the host was silent for %s", silence) }

type watchedConn struct {
	net.Conn
	silence time.Duration
	alarm   *time.Timer
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err == nil {
		c.alarm.Reset(c.silence)
	} else {
		c.alarm.Stop()
	}
	return n, err
}

func (c *watchedConn) Close() error {
	c.alarm.Stop()
	return c.Conn.Close()
}
