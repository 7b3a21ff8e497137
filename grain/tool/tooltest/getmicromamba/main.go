// Getmicromamba downloads micromamba from its makers' releases to the file that its argument names. The Makefile runs
// it on a machine that has none.
package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/google/renameio/v2"
)

const release = "https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-"

var builds = map[string]struct{ platform, sha256 string }{
	"linux/amd64":  {"linux-64", "366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3"},
	"linux/arm64":  {"linux-aarch64", "9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7"},
	"darwin/arm64": {"osx-arm64", "ec2a072f028e1a7cf20f3e2e74d5a8127cf5a5f27636375b5359811565f4e5be"},
}

func main() {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	err := fmt.Errorf("no build is pinned for %s", platform)
	if build, known := builds[platform]; known {
		err = download(release+build.platform, build.sha256, os.Args[1])
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "download micromamba: %v\nInstall it yourself, and put it on PATH.\n", err)
		os.Exit(1)
	}
}

func download(url, checksum, file string) error {
	client := http.Client{Timeout: 10 * time.Minute}
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	program, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(program)); got != checksum {
		return fmt.Errorf("%s has the SHA-256 %s, not %s", url, got, checksum)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(file, program, 0o755)
}
