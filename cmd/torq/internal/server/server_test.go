package server

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/torq-env/torq/cmd/torq/internal/confine"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/store"
)

var admin = access.Caller{Name: "admin", Space: "default", Roles: map[string]access.Role{"default": access.Admin}}

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testConfig(t *testing.T) Config {
	binary := filepath.Join(t.TempDir(), "torq")
	must(t, os.WriteFile(binary, []byte("no run starts it"), 0o755))
	return Config{
		Machine: confine.Machine{Home: home.Home(t.TempDir()), Binary: home.Binary{Path: binary}},
		Listen:  "127.0.0.1:0", Log: quiet, Ready: func(home.Address) {},
	}
}

func TestLocalServerExitsByItself(t *testing.T) {
	config := testConfig(t)
	config.IdleExit = 100 * time.Millisecond
	var published home.Address
	config.Ready = func(home.Address) { published, _ = config.Home.Address() }
	must(t, Run(t.Context(), t.Context(), config))
	if published.PID != os.Getpid() || published.Token == "" || !strings.HasPrefix(published.URL, "http://127.0.0.1:") {
		t.Errorf("server.json said %+v", published)
	}
	if _, err := config.Home.Address(); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("server.json is left: %v", err)
	}
}

func TestOtherDatabaseIsRefusedRatherThanIgnored(t *testing.T) {
	t.Setenv("TORQ_DATABASE_URL", "mysql://127.0.0.1/torq")
	if err := Run(t.Context(), t.Context(), testConfig(t)); err == nil || !strings.Contains(err.Error(), "TORQ_DATABASE_URL") {
		t.Fatalf("got %v", err)
	}
}

func TestIdleMeansNoRequestAndNoLiveEnvironment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const idle = 10 * time.Minute
		environments := engineWithOneEnvironment(t)
		requests := &activity{next: http.NotFoundHandler()}
		serving, stop := context.WithCancel(t.Context())
		go stopWhenIdle(serving, Config{IdleExit: idle, Log: quiet}, requests, environments, stop)
		after := func(d time.Duration, wantStopped bool, why string) {
			t.Helper()
			time.Sleep(d)
			if synctest.Wait(); (serving.Err() != nil) != wantStopped {
				t.Fatalf("stopped is %t %s", !wantStopped, why)
			}
		}

		after(3*idle, false, "with a live environment")
		_, err := environments.Teardown.End(t.Context(), admin, "demo", teardown.End{})
		must(t, err)
		after(idle-time.Minute, false, "before the time was up")
		requests.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
		after(idle-time.Minute, false, "soon after a request")
		for _, probe := range []string{"/healthz", "/readyz", "/metrics"} {
			requests.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, probe, nil))
		}
		after(2*time.Minute, true, "with nothing to do but answer probes")
	})
}

func engineWithOneEnvironment(t *testing.T) *engine.Engine {
	ctx, tree := t.Context(), t.TempDir()
	records, err := store.Open(ctx, filepath.Join(t.TempDir(), "torq.db"), make([]byte, store.KeySize))
	must(t, err)
	t.Cleanup(func() { records.Close() })
	environments, err := engine.New(ctx, records, engine.Config{Mirrors: t.TempDir(), Log: quiet})
	must(t, errors.Join(err, os.WriteFile(filepath.Join(tree, "main.tf"), nil, 0o644)))
	var archive bytes.Buffer
	digest, packErr := source.Pack(ctx, tree, &archive)
	addErr := environments.Sources.AddSnapshot(ctx, admin, digest, &archive)
	_, err = environments.Envs.Launch(ctx, admin, envs.Launch{
		File: "demo.yaml",
		Name: "demo", Snapshots: map[string]string{"": digest},
		Source: []byte("{spec_version: 2, grains: {a: {kind: terraform, spec: {source: {path: .}}}}}"),
	})
	must(t, errors.Join(packErr, addErr, err))
	return environments
}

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
		must(t, err)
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
