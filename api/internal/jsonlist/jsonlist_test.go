package jsonlist

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAFailedListNeverPassesForWhole(t *testing.T) {
	for size, want := range map[int]int{1: http.StatusInternalServerError, bufferSize: http.StatusOK} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			list := New(w, "[")
			err := errors.Join(Add(list, strings.Repeat("x", size)), errors.New("broken"))
			http.Error(w, list.Fail(err, slog.New(slog.DiscardHandler)).Error(), http.StatusInternalServerError)
		}))
		defer server.Close()
		reply, err := server.Client().Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		if cutOff := err != nil; reply.StatusCode != want || cutOff != (want == http.StatusOK) || !cutOff && string(body) != "broken\n" {
			t.Errorf("after %d bytes: %s, %.20q, %v", size, reply.Status, body, err)
		}
	}
}
