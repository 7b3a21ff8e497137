package store

import (
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/torq-env/torq/grain"
)

// A field such as OwnerID reads the column owner_id, unless it has a db tag.
func init() {
	wordStart := regexp.MustCompile(`([a-z])([A-Z])`)
	sqlx.NameMapper = func(field string) string { return strings.ToLower(wordStart.ReplaceAllString(field, "${1}_$2")) }
}

// decodingRows scans stored times and JSON into plain Go types.
type decodingRows struct{ *sql.Rows }

func (r decodingRows) Scan(fields ...any) error {
	for i, field := range fields {
		switch field := field.(type) {
		case *time.Time:
			fields[i] = (*storedTime)(field)
		case *[]string, *[]grain.Step, *grain.Tools, *Details, *Listing:
			fields[i] = jsonField{field}
		}
	}
	return r.Rows.Scan(fields...)
}

// jsonField decodes a column of JSON text into what target points to. An empty list or object leaves it zero.
type jsonField struct{ target any }

func (f jsonField) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("read JSON from %T", value)
	} else if text == "[]" || text == "{}" {
		return nil
	}
	return json.Unmarshal([]byte(text), f.target)
}

type storedTime time.Time

func (s *storedTime) Scan(value any) error {
	stored, ok := value.(int64)
	if !ok {
		return fmt.Errorf("read a time from %T", value)
	}
	*s = storedTime(millis(stored).time())
	return nil
}

// jsonList is stored as JSON text. An empty one reads as nil.
type jsonList[T any] []T

func (l jsonList[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(append([]T{}, l...))
	return string(text), err
}

func (l *jsonList[T]) Scan(value any) error { return jsonField{(*[]T)(l)}.Scan(value) }

// jsonColumn is stored as JSON text, and is not sealed.
type jsonColumn[T any] struct{ value T }

func (d jsonColumn[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(d.value)
	return string(text), err
}

func (d *jsonColumn[T]) Scan(value any) error { return jsonField{&d.value}.Scan(value) }

// millis is a stored time: Unix milliseconds, or 0 for the zero time.
type millis int64

func toMillis(t time.Time) millis {
	if t.IsZero() {
		return 0
	}
	return millis(t.UnixMilli())
}

func (m millis) time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m)).UTC()
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
