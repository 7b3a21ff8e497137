package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// keyCheckSetting names the setting that holds the database's KeyCheck.
const keyCheckSetting = "key check"

var errWrongKey = errors.New("it was sealed with another key; restore the key file, or set TORQ_SECRET_KEY to that key")

// KeyCheck is a sealed value that only the key of its database or backup can open. It is nil for an unused database.
type KeyCheck []byte

// Matches reports whether key opens it.
func (s KeyCheck) Matches(key []byte) bool {
	sealer, err := newSealer(key)
	return err == nil && s.opens(sealer)
}

func (s KeyCheck) opens(with sealer) bool {
	_, err := with.open(place{"settings.value", keyCheckSetting}, s)
	return err == nil
}

// ReadKeyCheck returns a database's key check. It changes nothing, and creates no file.
func ReadKeyCheck(ctx context.Context, address string) (KeyCheck, error) {
	if !IsPostgres(address) {
		if _, err := os.Stat(address); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
	}
	var found schemaAndKey
	err := withRawStore(address, "open", func(s *Store) error {
		return s.Read(ctx, func(t *Tx) (err error) {
			found, err = s.readSchemaAndKey(t)
			return err
		})
	})
	return found.KeyCheck, err
}

// withRawStore calls do with the database as it is: without a key, and without migrating it.
func withRawStore(address, verb string, do func(*Store) error) error {
	s, err := connect(address)
	if err != nil {
		return err
	}
	defer s.Close()
	if s.postgres != nil {
		s.postgres.offline = true
	}
	if err := do(s); err != nil {
		return fmt.Errorf("%s database %s: %w", verb, s.name, err)
	}
	return nil
}

// schemaAndKey says which torq and which key can read a database or a backup.
type schemaAndKey struct {
	Schema   int64    `json:"schema"`
	KeyCheck KeyCheck `json:"seal"`
}

// readSchemaAndKey fails on a schema that is newer than this torq's.
func (s *Store) readSchemaAndKey(t *Tx) (found schemaAndKey, err error) {
	present, err := s.existingTables(t)
	if err != nil || !slices.Contains(present, "goose_db_version") {
		return found, err
	}
	if found.Schema, err = get[int64](t, `SELECT COALESCE(MAX(version_id), 0) FROM goose_db_version`); err != nil {
		return found, err
	}
	if err := s.checkSchema(found.Schema); err != nil || found.Schema == 0 {
		return found, err
	}
	found.KeyCheck, err = orZero(get[[]byte](t, `SELECT value FROM settings WHERE name = ?`, keyCheckSetting))
	return found, err
}

func (s *Store) checkSchema(schema int64) error {
	if schema > s.newestSchema {
		return fmt.Errorf("a newer torq wrote it (schema %d, and this torq knows %d); upgrade torq", schema, s.newestSchema)
	}
	return nil
}

// verify refuses a database that is damaged, newer than this torq or sealed with another key, before anything writes to it.
func (s *Store) verify(ctx context.Context) (found schemaAndKey, err error) {
	err = s.Read(ctx, func(t *Tx) (err error) {
		if s.postgres == nil {
			if verdict, err := get[string](t, `PRAGMA quick_check(1)`); err != nil {
				return err
			} else if verdict != "ok" {
				return fmt.Errorf("%w (%q)", ErrDamaged, verdict)
			}
		}
		found, err = s.readSchemaAndKey(t)
		if err == nil && found.KeyCheck != nil && !found.KeyCheck.opens(s.sealer) {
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
	err = withRawStore(address, "read", func(s *Store) error {
		return s.Read(ctx, func(t *Tx) (err error) {
			live, err = t.LiveEnvironments()
			return err
		})
	})
	return live, err
}
