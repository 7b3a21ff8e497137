package server

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/torq-env/torq/api/sse"
)

// pipes is a listener in memory, which lets synctest play the clock.
type pipes chan net.Conn

func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// request sends the head of a request that promises a body of some length.
func request(t *testing.T, length int, handler http.HandlerFunc) net.Conn {
	listener, web := make(pipes), newWebServer(t.Context(), handler, quiet)
	go web.Serve(listener) //nolint:errcheck // it ends with Close
	client, server := net.Pipe()
	listener <- server
	t.Cleanup(func() { _, _ = client.Close(), web.Close(); time.Sleep(time.Minute) })
	fmt.Fprintf(client, "POST / HTTP/1.1\r\nHost: torq\r\nContent-Length: %d\r\n\r\n", length)
	return client
}

func TestSteadyUploadThenLongWaitThenSteadyDownload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const strides = 20
		client := request(t, strides*stride, func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if time.Sleep(time.Hour); errors.Join(err, r.Context().Err()) == nil {
				_, _ = w.Write(body)
			}
		})
		for range strides {
			time.Sleep(stallAfter / 3)
			_, _ = client.Write(make([]byte, stride))
		}
		reply, err := http.ReadResponse(bufio.NewReader(client), nil)
		must(t, err)
		defer reply.Body.Close()
		for range strides {
			time.Sleep(stallAfter / 3)
			_, err := io.ReadFull(reply.Body, make([]byte, stride))
			must(t, err)
		}
	})
}

func TestTrickledBodyIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		read := make(chan error, 1)
		client := request(t, 100, func(_ http.ResponseWriter, r *http.Request) {
			_, err := io.ReadAll(r.Body)
			read <- err
		})
		for range 4 {
			time.Sleep(stallAfter / 5)
			_, _ = client.Write([]byte("x"))
		}
		time.Sleep(stallAfter / 4)
		if len(read) == 0 || !errors.Is(<-read, os.ErrDeadlineExceeded) {
			t.Error("the handler still waits")
		}
	})
}

func TestBodyThatNobodyReadsHoldsNoConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := request(t, 100, http.NotFound)
		_ = client.SetReadDeadline(time.Now().Add(2 * stallAfter))
		if _, err := io.ReadAll(client); err != nil {
			t.Errorf("the connection stays open: %v", err)
		}
	})
}

func TestStreamLastsUntilItsReaderStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ended := make(chan error, 1)
		client := request(t, 0, func(w http.ResponseWriter, _ *http.Request) {
			ended <- sse.Serve(w, func(patience time.Duration) ([]sse.Event, bool, error) {
				time.Sleep(patience)
				return nil, false, nil
			})
		})
		_ = client.SetReadDeadline(time.Now().Add(time.Hour))
		if _, err := io.ReadAll(client); !errors.Is(err, os.ErrDeadlineExceeded) || len(ended) > 0 {
			t.Fatalf("the stream ended within the hour: %v", err)
		}
		if time.Sleep(sse.Heartbeat + stallAfter + time.Second); len(ended) == 0 {
			t.Error("the stream goes on")
		}
	})
}
