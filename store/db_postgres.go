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
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
)

const (
	// poolSize is the size of each of the two pools, for readers and for writers.
	poolSize = 8
	// defaultIdleTimeout is how long a server that froze, or lost its network, keeps its locks.
	defaultIdleTimeout = 20 * time.Second
	// writersLock is an advisory lock, "torq" in ASCII. A Write takes it exclusively, and Changes share it.
	writersLock = 0x746f7271
)

func IsPostgres(address string) bool {
	return strings.HasPrefix(address, "postgres://") || strings.HasPrefix(address, "postgresql://")
}

// postgres is the state that a store needs to share its database with other servers.
type postgres struct {
	config *pgx.ConnConfig
	clock  clock
	// idleTimeout is defaultIdleTimeout, except in tests.
	idleTimeout time.Duration
	// id marks this store's own notifications, and outbox has the topics that wait to be sent.
	id     string
	outbox chan string
	// offline is true for a command's store, such as a backup's, as opposed to a server's. keyChecked is set once the
	// key has been verified.
	offline    bool
	keyChecked atomic.Bool
}

func connectPostgres(address string) (*Store, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil || splitsPassword(address) {
		// The parser's error quotes the URL.
		return nil, errors.New("the database's URL cannot be read; " +
			"it is like postgres://USER:PASSWORD@HOST:5432/NAME?sslmode=verify-full, " +
			"with special characters percent-encoded, and any file that it names must exist")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.DialFunc = (&net.Dialer{
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 5 * time.Second, Count: 3},
		Control:         setTCPUserTimeout,
	}).DialContext
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "torq")
	s := &Store{
		name:     fmt.Sprintf("%s at %s", cmp.Or(config.Database, config.User), net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))),
		postgres: &postgres{config: config, idleTimeout: defaultIdleTimeout, id: NewID(), outbox: make(chan string, outboxSize)},
	}
	s.writer, s.readers = s.postgresPool(exclusiveWrite), s.postgresPool(readOnly)
	return s, nil
}

// splitsPassword detects a password with an unescaped @ or /. The rest of it would be parsed as the host or the
// database, and so leak into error messages.
func splitsPassword(address string) bool {
	_, rest, _ := strings.Cut(address, "://")
	end := strings.IndexAny(rest, "@/")
	rest, _, _ = strings.Cut(rest[end+1:], "?")
	return strings.Contains(rest, "@")
}

// setIdleTimeouts makes PostgreSQL end the session of a server that froze in a transaction or lost its network, which
// frees its locks. It uses SET because connection poolers refuse these as startup parameters.
func (p *postgres) setIdleTimeouts(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, fmt.Sprintf(`SET idle_in_transaction_session_timeout = %d; SET tcp_user_timeout = %[1]d;
		SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3`, p.idleTimeout.Milliseconds()))
	return err
}

// connect makes a connection outside the pools.
func (p *postgres) connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return nil, err
	} else if err := p.setIdleTimeouts(ctx, conn); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

func (s *Store) postgresPool(mode txMode) *sqlx.DB {
	db := stdlib.OpenDB(*s.postgres.config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) (err error) {
		// A failover may lose commits and then reuse their sequence numbers, which would make the caches wrong.
		s.states.clear()
		s.records.clear()
		s.revisions.clear()
		// A backup may wait long for its disk, and blocks no writer, so it gets no timeout.
		if mode != readOnly || !s.postgres.offline {
			err = s.postgres.setIdleTimeouts(ctx, conn)
		}
		if err == nil {
			// Every query has an index. A cached plan from when a table was small would keep scanning all of it.
			_, err = conn.Exec(ctx, `SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off`)
		}
		if err == nil {
			err = s.registerConn(ctx, conn)
		}
		if err != nil {
			_ = conn.Close(ctx)
		}
		return err
	}))
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	// After a failover, the old primary may still answer.
	db.SetConnMaxLifetime(10 * time.Minute)
	return sqlx.NewDb(db, "pgx")
}

func beginOnPostgres(ctx context.Context, db *sqlx.DB, mode txMode) (*sqlx.Conn, *sqlx.Tx, error) {
	// A writer must see all that was committed before it got its lock.
	options := &sql.TxOptions{Isolation: sql.LevelReadCommitted}
	if mode == readOnly {
		options = &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}
	}
	// A restart leaves the pool full of dead connections, and each failure drops one.
	for tries := 0; ; tries++ {
		conn, err := db.Connx(ctx)
		if err == nil {
			var tx *sqlx.Tx
			if tx, err = conn.BeginTxx(ctx, options); err == nil {
				return conn, tx, nil
			}
			_ = conn.Close()
		}
		if tries == poolSize || errors.As(err, new(*pgconn.ConnectError)) {
			return nil, nil, err
		}
	}
}

// lockWriter takes writersLock, and reads the database's clock in the same query.
func (p *postgres) lockWriter(t *Tx, mode txMode) error {
	lock := "pg_advisory_xact_lock"
	if mode == concurrentWrite {
		lock += "_shared"
	}
	now, err := get[time.Time](t, `SELECT clock_timestamp() FROM `+lock+`(?)`, writersLock)
	if err == nil {
		p.clock.set(now)
	}
	return err
}

// blockWriters holds writersLock while do runs its own transactions. It first calls begin in the transaction that holds
// the lock.
func (p *postgres) blockWriters(ctx context.Context, begin func(*pgx.Conn) error, do func() error) error {
	conn, err := p.connect(ctx)
	if err != nil {
		return classify(err)
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("its encoding is %s, which cannot hold every text; create it with ENCODING 'UTF8'", encoding)
	}
	// A transaction-level lock is released by the idle timeout if this server freezes.
	if _, err := conn.Exec(ctx, fmt.Sprintf(`BEGIN; SELECT pg_advisory_xact_lock(%d)`, writersLock)); err != nil {
		return classify(err)
	} else if err := begin(conn); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- do() }()
	for beat := time.Tick(p.idleTimeout / 4); ; {
		select {
		case err := <-done:
			if err == nil {
				_, err = conn.Exec(ctx, `COMMIT`)
			}
			return classify(err)
		case <-beat:
			if err := conn.Ping(ctx); err != nil {
				return errors.Join(classify(err), <-done)
			}
		}
	}
}

// clock extrapolates the database's time from the last query of it, so that servers with skewed clocks agree on
// deadlines.
type clock struct {
	mu             sync.Mutex
	dbTime, readAt time.Time
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dbTime.Add(time.Since(c.readAt))
}

func (c *clock) set(dbTime time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A reading that was slow to arrive does not turn the clock back.
	if behind := c.dbTime.Add(time.Since(c.readAt)).Sub(dbTime); behind < 0 || behind > time.Second {
		c.dbTime, c.readAt = dbTime, time.Now()
	}
}
