package store

import (
	"crypto/sha256"
	"database/sql/driver"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"
)

// list is stored as JSON text. An empty one reads as nil.
type list[T any] []T

func (l list[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(append([]T{}, l...))
	return string(text), err
}

func (l *list[T]) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("read a list from %T", value)
	} else if text == "[]" {
		*l = nil
		return nil
	}
	return json.Unmarshal([]byte(text), (*[]T)(l))
}

// document is stored as JSON text, and is not sealed.
type document[T any] struct{ value T }

func (d document[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(d.value)
	return string(text), err
}

func (d *document[T]) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("read a document from %T", value)
	} else if text == "{}" {
		return nil
	}
	return json.Unmarshal([]byte(text), &d.value)
}

// millis is a time as it is stored.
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
