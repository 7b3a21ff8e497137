package store

import (
	"database/sql/driver"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// maxBatch bounds the writes that wait in memory.
const maxBatch = 64

// enqueue defers a write until the next query or the commit, so that consecutive writes take one round trip to
// PostgreSQL. Its error is returned then, which loses nothing: any failed statement aborts the transaction.
func (t *Tx) enqueue(query string, args []any) (err error) {
	for i, arg := range args {
		// Encode it now, since its slices and maps may change before it is sent.
		if valuer, ok := arg.(driver.Valuer); ok {
			if args[i], err = valuer.Value(); err != nil {
				return err
			}
		}
	}
	t.batch.Queue(query, args...)
	if t.batch.Len() < maxBatch {
		return nil
	}
	return t.flush()
}

// flush sends the deferred writes.
func (t *Tx) flush() error {
	if t.batch == nil || t.batch.Len() == 0 || t.err != nil {
		return t.err
	}
	batch := t.batch
	t.batch = &pgx.Batch{}
	t.err = classify(t.conn.Raw(func(raw any) error {
		conn, ok := raw.(*stdlib.Conn)
		if !ok {
			return fmt.Errorf("send a batch through %T", raw)
		}
		return conn.Conn().SendBatch(t.ctx, batch).Close()
	}))
	return t.err
}
