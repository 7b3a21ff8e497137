package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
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
