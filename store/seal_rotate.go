package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// keysAtOnce is how many rows a rotation lists at a time. It holds one value at a time.
const keysAtOnce = 1000

// Rotation is what RotateKey did.
type Rotation struct {
	Database string
	Values   int
	// VacuumErr, if set, is why the database's files may still hold values under the old key.
	VacuumErr error
}

// RotateKey seals every value anew, in one transaction: whatever happens, exactly one of the keys opens the database.
// No server may be using it.
func RotateKey(ctx context.Context, address string, oldKey, newKey []byte) (rotation Rotation, err error) {
	next, err := newSealer(newKey)
	if err != nil {
		return rotation, err
	}
	err = visitAlone(ctx, address, "rotate the key of", oldKey, func(s *Store) error {
		if err := s.prepare(ctx); err != nil {
			return err
		}
		rotation.Database = s.name
		err := s.writeUnserved(ctx, func(t *Tx) error {
			// A chunk of a broken upload does not say which place it was sealed for.
			err := t.exec(`DELETE FROM snapshot_chunks WHERE digest LIKE ?`, uploadPrefix+"%")
			for _, table := range tables {
				for _, column := range table.sealed {
					if err == nil {
						err = t.reseal(ctx, table, column, next, &rotation.Values)
					}
				}
			}
			if err != nil {
				return err
			}
			return t.Audit(AuditEntry{At: s.Now(), Space: Account, Action: "key_rotated"})
		})
		if err == nil {
			rotation.VacuumErr = s.rewriteFiles(ctx)
		}
		return err
	})
	return rotation, err
}

func (t *Tx) reseal(ctx context.Context, table table, column string, next sealer, count *int) error {
	key := strings.Join(table.key, ", ")
	isRow := `(` + key + `) = (` + marks(len(table.key)) + `)`
	for after, last := "", []any(nil); ; after = ` AND (` + key + `) > (` + marks(len(table.key)) + `)` {
		var rows [][]any
		err := t.eachRow(ctx, fmt.Sprintf(`SELECT %s FROM %s WHERE %s IS NOT NULL%s ORDER BY %[1]s LIMIT %[5]d`, key, table.name, column, after, keysAtOnce),
			last, nil, func(row []any) error {
				rows = append(rows, slices.Clone(row))
				return nil
			})
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, last = range rows {
			sealed, err := get[[]byte](t, `SELECT `+column+` FROM `+table.name+` WHERE `+isRow, last...)
			if err != nil {
				return err
			}
			at := placeOf(table.name, column, last)
			plain, err := t.unseal(at, sealed)
			if err != nil {
				return fmt.Errorf("%w, so it is damaged; the old key stays", err)
			}
			if err := t.exec(`UPDATE `+table.name+` SET `+column+` = ? WHERE `+isRow, append([]any{next.seal(at, plain)}, last...)...); err != nil {
				return err
			}
			*count++
		}
	}
}

func placeOf(table, column string, key []any) place {
	parts := make([]string, len(key))
	for i, part := range key {
		parts[i] = fmt.Sprint(part)
	}
	return place{table + "." + column, strings.Join(parts, "/")}
}

// rewriteFiles drops the free pages and dead rows, in which replaced and deleted values linger.
func (s *Store) rewriteFiles(ctx context.Context) error {
	if s.postgres == nil {
		_, err := s.writer.ExecContext(ctx, `VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`)
		return classify(err)
	}
	var err error
	for _, table := range tables {
		if table.sealed != nil {
			_, failed := s.writer.ExecContext(ctx, `VACUUM FULL `+table.name)
			err = errors.Join(err, failed)
		}
	}
	return classify(err)
}
