package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/mattn/go-sqlite3"
)

// ErrUnavailable marks a failure that is the database's, such as a restart or a full disk. The same call may work later.
var ErrUnavailable = errors.New("the database is unavailable")

// ErrFull and ErrDamaged wrap ErrUnavailable. Their text is safe to show to any caller.
var (
	ErrFull    error = &outage{"the disk of the server's database is full; free some space there, and try again"}
	ErrDamaged error = &outage{"the server's database is damaged; " +
		"stop the server, move the database away, and load a backup with `torq server restore`"}
)

type outage struct{ text string }

func (o *outage) Error() string { return o.text }
func (*outage) Unwrap() error   { return ErrUnavailable }

type outageKey struct{}

// WatchOutages lets work that swallows errors, or stores them as failures, detect an outage. lastOutage returns the
// last ErrUnavailable of a transaction under the returned context, or nil.
func WatchOutages(ctx context.Context) (watched context.Context, lastOutage func() error) {
	seen := new(atomic.Pointer[error])
	return context.WithValue(ctx, outageKey{}, seen), func() error {
		if err := seen.Load(); err != nil {
			return *err
		}
		return nil
	}
}

func noteOutage(ctx context.Context, err error) {
	if !errors.Is(err, ErrUnavailable) {
		return
	}
	if seen, ok := ctx.Value(outageKey{}).(*atomic.Pointer[error]); ok {
		seen.Store(new(err))
	}
}

// classify marks a driver's error as ErrUnavailable, ErrFull or ErrDamaged, where it is one.
func classify(err error) error {
	if err == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	var sqliteErr sqlite3.Error
	pgErr := &pgconn.PgError{}
	_, _ = errors.As(err, &sqliteErr), errors.As(err, &pgErr)
	switch {
	case sqliteErr.Code == sqlite3.ErrFull || slices.Contains(diskFullErrnos, sqliteErr.SystemErrno) || pgErr.Code == "53100":
		return fmt.Errorf("%w (%w)", ErrFull, err)
	case sqliteErr.Code == sqlite3.ErrCorrupt || sqliteErr.Code == sqlite3.ErrNotADB || pgErr.Code == "XX001" || pgErr.Code == "XX002":
		return fmt.Errorf("%w (%w)", ErrDamaged, err)
	case isOutage(err):
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}

var diskFullErrnos = []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}

// outageStates are the SQLSTATE prefixes for: a lost connection, a read-only standby, an idle transaction's timeout, a
// deadlock, insufficient resources, a shutdown and a system error.
var outageStates = []string{"08", "25006", "25P03", "40", "53", "57", "58"}

func isOutage(err error) bool {
	if sqliteErr, ok := errors.AsType[sqlite3.Error](err); ok {
		return sqliteErr.Code == sqlite3.ErrIoErr || sqliteErr.Code == sqlite3.ErrBusy
	} else if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.ContainsFunc(outageStates, func(state string) bool { return strings.HasPrefix(pgErr.Code, state) })
	}
	return errors.As(err, new(net.Error)) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, io.EOF) || errors.Is(err, pgconn.ErrConnClosed) || pgconn.SafeToRetry(err)
}
