package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// rotationPageSize is how many keys a rotation lists at a time. It holds only one value in memory.
const rotationPageSize = 1000

type Rotation struct {
	Database string
	Values   int
	// VacuumErr, if set, is why the database's files may still hold values under the old key.
	VacuumErr error
}

// RotateKey re-encrypts every sealed value in one transaction, so exactly one of the keys opens the database whatever
// happens. No server may be using it.
func RotateKey(ctx context.Context, address string, oldKey, newKey []byte) (rotation Rotation, err error) {
	next, err := newSealer(newKey)
	if err != nil {
		return rotation, err
	}
	err = withExclusiveStore(ctx, address, "rotate the key of", oldKey, func(s *Store) error {
		if err := s.prepare(ctx); err != nil {
			return err
		}
		rotation.Database = s.name
		err := s.writeOffline(ctx, func(t *Tx) error {
			// The chunks of an unfinished upload cannot be resealed, since their rows lack the digest that is their
			// place.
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
			rotation.VacuumErr = s.vacuum(ctx)
		}
		return err
	})
	return rotation, err
}

func (t *Tx) reseal(ctx context.Context, table table, column string, next sealer, count *int) error {
	key := strings.Join(table.key, ", ")
	isRow := `(` + key + `) = (` + placeholders(len(table.key)) + `)`
	for after, last := "", []any(nil); ; after = ` AND (` + key + `) > (` + placeholders(len(table.key)) + `)` {
		var rows [][]any
		query := fmt.Sprintf(`SELECT %s FROM %s WHERE %s IS NOT NULL%s ORDER BY %[1]s LIMIT %[5]d`,
			key, table.name, column, after, rotationPageSize)
		err := t.eachRow(ctx, query, last, nil, func(row []any) error {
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
			args := append([]any{next.seal(at, plain)}, last...)
			if err := t.exec(`UPDATE `+table.name+` SET `+column+` = ? WHERE `+isRow, args...); err != nil {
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

// vacuum drops the free pages and dead rows, in which replaced and deleted values linger.
func (s *Store) vacuum(ctx context.Context) error {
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
