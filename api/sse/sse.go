// Package sse writes server-sent events, for the API and the web pages.
//
// A stream pulls from its source only once the last batch is written, so a slow reader holds one batch
// at most. The server's write deadline drops a reader that has stalled.
package sse

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Heartbeat is the longest that a stream stays silent. It is below the idle timeout of common proxies.
const Heartbeat = 15 * time.Second

// Event is one event. An ID of zero leaves the reader's position as it was.
type Event struct {
	ID         int64
	Name, Data string
}

// Source returns the next events. It may wait up to timeout for some.
type Source func(timeout time.Duration) (events []Event, done bool, err error)

// Serve writes a source's events until it is done or fails, or the reader has gone. If the source fails
// at once, nothing is written, so that the caller can still send a status.
func Serve(w http.ResponseWriter, next Source) error {
	events, done, err := next(0)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	// Without this, nginx holds events back.
	w.Header().Set("X-Accel-Buffering", "no")
	for err == nil && Write(w, events...) && !done {
		events, done, err = next(Heartbeat)
	}
	return err
}

var lineEnds = strings.NewReplacer("\r\n", "\ndata: ", "\r", "\ndata: ", "\n", "\ndata: ")

// Write sends events, or a heartbeat if there are none. It returns false once the reader has gone.
func Write(w http.ResponseWriter, events ...Event) bool {
	var err error
	if len(events) == 0 {
		_, err = io.WriteString(w, ": heartbeat\n\n")
	}
	for i := 0; i < len(events) && err == nil; i++ {
		id := ""
		if events[i].ID != 0 {
			id = "id: " + strconv.FormatInt(events[i].ID, 10) + "\n"
		}
		_, err = fmt.Fprintf(w, "%sevent: %s\ndata: %s\n\n", id, events[i].Name, lineEnds.Replace(events[i].Data))
	}
	return err == nil && http.NewResponseController(w).Flush() == nil
}
