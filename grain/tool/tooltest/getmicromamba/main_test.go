package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestOnlyThePinnedProgramIsKept(t *testing.T) {
	program := []byte("#!/bin/sh\necho pinned\n")
	checksum := fmt.Sprintf("%x", sha256.Sum256(program))
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{"pinned": {Data: program}, "other": {}}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "bin", "micromamba")
	for path, want := range map[string]string{"/other": "SHA-256", "/missing": "404"} {
		if err := download(server.URL+path, checksum, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
		if _, err := os.Stat(file); err == nil {
			t.Errorf("%s was kept", path)
		}
	}
	if err := download(server.URL+"/pinned", checksum, file); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command(file).Output(); string(output) != "pinned\n" {
		t.Errorf("it printed %q, %v", output, err)
	}
}
