package store

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/mattn/go-sqlite3"
)

// ErrUnavailable marks a failure that is the database's, such as a restart or a full disk. The same call may work later.
var ErrUnavailable = errors.New("the database is unavailable")

// explain takes a driver's error.
func explain(err error) error {
	if err != nil && isOutage(err) && !errors.Is(err, ErrUnavailable) {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}

// outageStates begin PostgreSQL's codes for a lost connection, a standby, an idle transaction that was
// ended, a deadlock, a want of resources, a shutdown and a failure of the system.
var outageStates = []string{"08", "25006", "25P03", "40", "53", "57", "58"}

func isOutage(err error) bool {
	var ofSQLite sqlite3.Error
	var ofPostgres *pgconn.PgError
	var ofNetwork net.Error
	switch {
	case errors.As(err, &ofSQLite):
		return ofSQLite.Code == sqlite3.ErrFull || ofSQLite.Code == sqlite3.ErrIoErr || ofSQLite.Code == sqlite3.ErrBusy
	case errors.As(err, &ofPostgres):
		return slices.ContainsFunc(outageStates, func(state string) bool { return strings.HasPrefix(ofPostgres.Code, state) })
	}
	return errors.As(err, &ofNetwork) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, io.EOF) || pgconn.SafeToRetry(err)
}
