package store

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"
)

func TestHeavy_BothEndsGiveUpOnAHostThatHasVanished(t *testing.T) {
	db := newPostgres(t)
	conn := must(db.postgres.connect(t.Context()))(t)
	defer conn.Close(t.Context())
	socket, err := conn.PgConn().Conn().(*net.TCPConn).SyscallConn()
	check(t, err)
	var ours, theirs int
	check(t, socket.Control(func(fd uintptr) { ours, err = unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT) }))
	check(t, err)
	const query = `SELECT CAST(setting AS INTEGER) FROM pg_settings WHERE name = 'tcp_user_timeout'`
	check(t, conn.QueryRow(t.Context(), query).Scan(&theirs))
	equal(t, []int{ours, theirs, read(db, func(tx *Tx) (int, error) { return get[int](tx, query) })}, []int{20000, 20000, 20000})
}
