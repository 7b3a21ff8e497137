package main

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/profile"
)

func TestAPrivateCAIsTrustedOnceItIsGivenOrSaved(t *testing.T) {
	dir := t.TempDir()
	for name, value := range map[string]string{"HOME": dir, "XDG_CONFIG_HOME": dir, "TORQ_HOME": "", "TORQ_INSECURE_HTTP": "", "TORQ_URL": "", "TORQ_TOKEN": "", "TORQ_SPACE": "", "TORQ_CA_CERT": ""} {
		t.Setenv(name, value)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"name": "ci"}`) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := filepath.Join(dir, "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	run := func(status int, says string, args ...string) {
		t.Helper()
		var said strings.Builder
		a := &cli.App{Stdout: &said, Stderr: &said, Output: cli.FormatText}
		if got := a.Run(t.Context(), newRoot(a), args); got != status || !strings.Contains(said.String(), says) {
			t.Fatalf("torq %q: exit %d, %s", args, got, &said)
		}
	}
	run(cli.ExitFailed, "--ca-cert", "login", server.URL, "--token", "t")
	run(0, "You are ci", "login", server.URL, "--token", "t", "--ca-cert", ca)
	run(cli.ExitUsage, "no certificate", "whoami", "--ca-cert", "connect_remote_test.go")
	if err := os.Remove(ca); err != nil {
		t.Fatal(err)
	}
	run(0, "You are ci", "whoami")
	path, _ := profile.Path()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || !strings.HasPrefix(path, dir) {
		t.Fatalf("the profile %s: %v, %v", path, info, err)
	}
}
