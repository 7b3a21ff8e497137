package store

import (
	"database/sql/driver"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// maxBatch bounds the writes that wait in memory.
const maxBatch = 64

// hold keeps a write back until the next query or the commit, so that those in a row take one round trip to PostgreSQL.
// Its error comes then. That loses nothing, since any failed statement ends the transaction there.
func (t *Tx) hold(query string, args []any) (err error) {
	for i, arg := range args {
		// Its lists and maps may have changed by the time that it is sent.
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

// flush sends the writes that were held. Once that has failed, it always does.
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
