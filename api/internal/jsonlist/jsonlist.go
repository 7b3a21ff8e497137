// Package jsonlist writes a reply that holds a JSON list, item by item, so that a long one is never whole in memory.
// It buffers the first megabyte, so that an early failure can still be answered with an error status.
package jsonlist

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
)

const bufferSize = 1 << 20

// Map converts each item. It never returns nil, so an empty list is encoded as [] and not as null.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// List is a reply that is being written.
type List struct {
	// Count is the number of items so far.
	Count    int
	response http.ResponseWriter
	text     bytes.Buffer
	begun    bool
}

// New begins a reply with the JSON that comes before the first item.
func New(response http.ResponseWriter, opening string) *List {
	l := &List{response: response}
	l.text.WriteString(opening)
	return l
}

func Add[T any](l *List, item T) error {
	l.Count++
	if l.Count > 1 {
		l.text.WriteByte(',')
	}
	return json.NewEncoder(itemWriter{l}).Encode(item)
}

// itemWriter receives one encoded item in each Write, and drops its newline. It writes a large item without buffering
// it.
type itemWriter struct{ *List }

func (w itemWriter) Write(line []byte) (int, error) {
	item := bytes.TrimSuffix(line, []byte("\n"))
	if w.text.Len()+len(item) < bufferSize {
		w.text.Write(item)
		return len(line), nil
	} else if err := w.flush(); err != nil {
		return 0, err
	}
	_, err := w.response.Write(item)
	return len(line), err
}

// End finishes the reply with the JSON that comes after the last item.
func (l *List) End(closing string) {
	l.text.WriteString(closing)
	_ = l.flush() // a client that has left cannot be told
}

// Fail returns err for the handler to reply with. If the reply has begun, it drops the connection instead, so that the
// client cannot take the list for complete.
func (l *List) Fail(err error, log *slog.Logger) error {
	if l.begun {
		log.Warn("a list was cut off", "error", err)
		panic(http.ErrAbortHandler)
	}
	return err
}

func (l *List) flush() error {
	if !l.begun {
		l.begun = true
		l.response.Header().Set("Content-Type", "application/json")
		l.response.WriteHeader(http.StatusOK)
	}
	_, err := l.text.WriteTo(l.response)
	return err
}
