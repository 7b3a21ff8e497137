package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// keyCheck names a setting whose only use is to be opened.
const keyCheck = "key check"

var errWrongKey = errors.New("it was sealed with another key; restore the key file, or set TORQ_SECRET_KEY to that key")

// KeyCheck is a sealed value by which to recognise the key of a database or a backup. It is nil for a database that has no
// records yet.
type KeyCheck []byte

// Matches reports whether key is the one that made the seal.
func (s KeyCheck) Matches(key []byte) bool {
	sealer, err := newSealer(key)
	return err == nil && s.opens(sealer)
}

func (s KeyCheck) opens(with sealer) bool {
	_, err := with.open(place{"settings.value", keyCheck}, s)
	return err == nil
}

// ReadKeyCheck returns a database's seal. It changes nothing, and makes no file.
func ReadKeyCheck(ctx context.Context, address string) (KeyCheck, error) {
	if !IsPostgres(address) {
		if _, err := os.Stat(address); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
	}
	var found edition
	err := visit(address, "open", func(s *Store) error {
		return s.Read(ctx, func(t *Tx) (err error) {
			found, err = s.edition(t)
			return err
		})
	})
	return found.Seal, err
}

// visit lends do a database as it is, with no key and no migration.
func visit(address, verb string, do func(*Store) error) error {
	s, err := connect(address)
	if err != nil {
		return err
	}
	defer s.Close()
	if s.postgres != nil {
		s.postgres.visiting = true
	}
	if err := do(s); err != nil {
		return fmt.Errorf("%s database %s: %w", verb, s.name, err)
	}
	return nil
}

// edition is what it takes to read a database or a backup: its schema, and the key that opens its seal.
type edition struct {
	Schema int64    `json:"schema"`
	Seal   KeyCheck `json:"seal"`
}

// edition reads the database's edition, and refuses a schema that is newer than this torq.
func (s *Store) edition(t *Tx) (found edition, err error) {
	present, err := s.presentTables(t)
	if err != nil || !slices.Contains(present, "goose_db_version") {
		return found, err
	}
	if found.Schema, err = get[int64](t, `SELECT COALESCE(MAX(version_id), 0) FROM goose_db_version`); err != nil {
		return found, err
	}
	if err := s.checkSchema(found.Schema); err != nil || found.Schema == 0 {
		return found, err
	}
	found.Seal, err = orZero(get[[]byte](t, `SELECT value FROM settings WHERE name = ?`, keyCheck))
	return found, err
}

func (s *Store) checkSchema(schema int64) error {
	if schema > s.newestSchema {
		return fmt.Errorf("a newer torq wrote it (schema %d, and this torq knows %d); upgrade torq", schema, s.newestSchema)
	}
	return nil
}

// examine refuses a database that is damaged, newer than this torq or sealed with another key, before anything writes to it.
func (s *Store) examine(ctx context.Context) (found edition, err error) {
	err = s.Read(ctx, func(t *Tx) (err error) {
		if s.postgres == nil {
			if verdict, err := get[string](t, `PRAGMA quick_check(1)`); err != nil {
				return err
			} else if verdict != "ok" {
				return fmt.Errorf("%w (%q)", ErrDamaged, verdict)
			}
		}
		found, err = s.edition(t)
		if err == nil && found.Seal != nil && !found.Seal.opens(s.sealer) {
			return errWrongKey
		}
		return err
	})
	return found, err
}

// ReadLive lists the environments that have not ended. It needs no key, and changes nothing.
func ReadLive(ctx context.Context, address string) (live []LiveEnvironment, err error) {
	if seal, err := ReadKeyCheck(ctx, address); err != nil || seal == nil {
		return nil, err
	}
	err = visit(address, "read", func(s *Store) error {
		return s.Read(ctx, func(t *Tx) (err error) {
			live, err = t.LiveEnvironments()
			return err
		})
	})
	return live, err
}
