package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
)

const (
	// poolSize is how many connections read, and how many write.
	poolSize = 8
	// maxSilence is how long a server that froze, or lost its network, keeps its locks.
	maxSilence = 20 * time.Second
	// writersLock is "torq" in ASCII. A Write holds it alone, and Changes share it.
	writersLock = 0x746f7271
)

// IsPostgres tells a PostgreSQL URL from a path.
func IsPostgres(address string) bool {
	return strings.HasPrefix(address, "postgres://") || strings.HasPrefix(address, "postgresql://")
}

// postgres is what it takes to share a database with other servers.
type postgres struct {
	config *pgx.ConnConfig
	clock  clock
	// id marks this store's own notifications, and outbox has the topics that wait to be sent.
	id     string
	outbox chan string
	// visiting is true of a store that is no server's, and keyChecked once the database is known to have its key.
	visiting   bool
	keyChecked atomic.Bool
}

func connectPostgres(address string) (*Store, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		// The parser's error quotes the URL.
		return nil, errors.New("the database's URL cannot be read; it is like postgres://USER:PASSWORD@HOST:5432/NAME?sslmode=verify-full, " +
			"with special characters percent-encoded, and any file that it names must exist")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.DialFunc = (&net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 5 * time.Second, Count: 3}}).DialContext
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "torq")
	writing := config.Copy()
	writing.RuntimeParams["idle_in_transaction_session_timeout"] = strconv.FormatInt(maxSilence.Milliseconds(), 10)
	s := &Store{
		name:     fmt.Sprintf("%s at %s", cmp.Or(config.Database, config.User), net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))),
		postgres: &postgres{config: config, id: NewID(), outbox: make(chan string, outboxSize)},
	}
	s.writer, s.readers = s.postgresPool(writing), s.postgresPool(config)
	return s, nil
}

func (s *Store) postgresPool(config *pgx.ConnConfig) *sqlx.DB {
	db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(s.join))
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	// After a failover, the old primary may still answer.
	db.SetConnMaxLifetime(10 * time.Minute)
	return sqlx.NewDb(db, "pgx")
}

func beginOnPostgres(ctx context.Context, db *sqlx.DB, access access) (*sqlx.Tx, error) {
	// A writer must see all that was committed before it got its lock.
	options := &sql.TxOptions{Isolation: sql.LevelReadCommitted}
	if access == reading {
		options = &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}
	}
	// A restart leaves the pool full of dead connections, and each failure drops one.
	for tries := 0; ; tries++ {
		tx, err := db.BeginTxx(ctx, options)
		if err == nil || tries == poolSize || errors.As(err, new(*pgconn.ConnectError)) {
			return tx, err
		}
	}
}

// admit waits for a writer's turn, and reads the clock on the way.
func (p *postgres) admit(t *Tx, access access) error {
	lock := "pg_advisory_xact_lock"
	if access == writingBeside {
		lock += "_shared"
	}
	now, err := get[time.Time](t, `SELECT clock_timestamp() FROM `+lock+`(?)`, writersLock)
	if err == nil {
		p.clock.set(now)
	}
	return err
}

// holdWriters keeps every server from writing until release, across transactions.
func (p *postgres) holdWriters(ctx context.Context) (release func(), err error) {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return nil, explain(err)
	}
	release = func() { _ = conn.Close(context.WithoutCancel(ctx)) }
	if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" && encoding != "SQL_ASCII" {
		err = fmt.Errorf("its encoding is %s, which cannot hold every text; create it with ENCODING 'UTF8'", encoding)
	} else {
		_, err = conn.Exec(ctx, `SELECT pg_advisory_lock($1)`, writersLock)
	}
	if err != nil {
		release()
	}
	return release, explain(err)
}
