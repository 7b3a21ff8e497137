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

	"github.com/torq-env/torq/cmd/torq/internal/cli/clitest"
	"github.com/torq-env/torq/cmd/torq/internal/profile"
)

func TestAPrivateCAIsTrustedOnceItIsGivenOrSaved(t *testing.T) {
	clitest.Isolate(t)
	dir := t.TempDir()
	for name, value := range map[string]string{"HOME": dir, "XDG_CONFIG_HOME": dir, "TORQ_HOME": ""} {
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
	clitest.Run(t, newRoot, []clitest.Case{
		{Args: "login --token t " + server.URL, Status: 1, Stderr: "--ca-cert"},
		{Args: "login --token t " + server.URL + " --ca-cert " + ca, Stdout: "You are ci"},
		{Args: "whoami --ca-cert main.go", Status: 2, Stderr: "no certificate"},
	})
	if err := os.Remove(ca); err != nil {
		t.Fatal(err)
	}
	clitest.Run(t, newRoot, []clitest.Case{{Args: "whoami", Stdout: "You are ci"}})
	path, _ := profile.Path()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || !strings.HasPrefix(path, dir) {
		t.Fatalf("the profile %s: %v, %v", path, info, err)
	}
}
