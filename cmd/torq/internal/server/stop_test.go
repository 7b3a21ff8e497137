package server

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/cmd/torq/internal/home"
)

func start(serving, running context.Context, config Config) (home.Address, <-chan error) {
	ready, ended := make(chan home.Address), make(chan error, 1)
	config.Ready = func(address home.Address) { ready <- address }
	go func() { ended <- Run(serving, running, config) }()
	return <-ready, ended
}

func TestReadinessGoesFirst(t *testing.T) {
	config := testConfig(t)
	config.StopDelay = time.Hour
	serving, stop := context.WithCancel(t.Context())
	running, interrupt := context.WithCancel(t.Context())
	address, ended := start(serving, running, config)
	stop()
	for path, want := range map[string]int{"/readyz": http.StatusServiceUnavailable, "/healthz": http.StatusOK, "/api/v1/openapi.yaml": http.StatusOK} {
		if reply, err := http.Get(address.URL + path); err != nil || reply.Body.Close() != nil || reply.StatusCode != want {
			t.Errorf("%s: %+v, %v", path, reply, err)
		}
	}
	interrupt()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestRequestInFlightFinishes(t *testing.T) {
	serving, stop := context.WithCancel(t.Context())
	address, ended := start(serving, t.Context(), testConfig(t))
	// Each connection has reached its handler, or been answered, when this returns.
	send := func(head string) (net.Conn, *bufio.Reader) {
		conn, err := net.Dial("tcp", strings.TrimPrefix(address.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		fmt.Fprintf(conn, "%s\r\nHost: torq\r\nAuthorization: Bearer %s\r\n\r\n", head, address.Token)
		replies := bufio.NewReader(conn)
		_, _ = replies.ReadString('\n')
		return conn, replies
	}
	const body = `{"name": "ci", "role": "viewer"}`
	busy, replies := send(fmt.Sprint("POST /api/v1/spaces/default/tokens HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: ", len(body)))
	_, idle := send("GET /healthz HTTP/1.1")
	stop()
	// The idle connection closes when the shutdown begins.
	_, _ = io.ReadAll(idle)
	_, writeErr := io.WriteString(busy, body)
	reply, readErr := io.ReadAll(replies)
	if err := errors.Join(writeErr, readErr, <-ended); err != nil || !strings.Contains(string(reply), "201 Created") {
		t.Errorf("got %q, %v", reply, err)
	}
}
