package sse

import (
	"errors"
	"net/http/httptest"
	"slices"
	"testing"
	"time"
)

func TestServe(t *testing.T) {
	batches := [][]Event{nil, {{7, "html", "<p>\r\nid: 9\r\revent: x\n</p>"}}, nil, {{Name: "done", Data: "{}"}}}
	var waits []time.Duration
	reply := httptest.NewRecorder()
	err := Serve(reply, func(patience time.Duration) ([]Event, bool, error) {
		waits = append(waits, patience)
		return batches[len(waits)-1], len(waits) == len(batches), nil
	})
	const want = ": heartbeat\n\n" +
		"id: 7\nevent: html\ndata: <p>\ndata: id: 9\ndata: \ndata: event: x\ndata: </p>\n\n" +
		": heartbeat\n\nevent: done\ndata: {}\n\n"
	if err != nil || reply.Body.String() != want || reply.Header().Get("Content-Type") != "text/event-stream" || !reply.Flushed {
		t.Errorf("got %q, %v", reply.Body, err)
	}
	if !slices.Equal(waits, []time.Duration{0, Heartbeat, Heartbeat, Heartbeat}) {
		t.Errorf("waited %v", waits)
	}
}

func TestFailureAtOnceWritesNothing(t *testing.T) {
	reply, failure := httptest.NewRecorder(), errors.New("no such thing")
	err := Serve(reply, func(time.Duration) ([]Event, bool, error) { return nil, false, failure })
	if !errors.Is(err, failure) || reply.Body.Len() > 0 || len(reply.Header()) > 0 {
		t.Errorf("got %q, %v", reply.Body, err)
	}
}
