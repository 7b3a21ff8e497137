package webtest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/torq-env/torq/grain/tool/tooltest"
)

const (
	axeVersion = "4.14.1"
	axeSHA512  = "FHfa+lmNjQZfJz1q8wKqIDwC6DExcHt/pkjNQb09a3NPjCKg2rhu5qb2S4r76ASyFNNtuFooJpZe37OgudVGtQ=="
	axeArchive = "axe-core-" + axeVersion + ".tgz"
)

// axeScript is axe-core, which npm fetches once into the user's cache.
var axeScript = sync.OnceValues(func() (string, error) {
	path := tooltest.Cached(axeArchive)
	archive, err := os.ReadFile(path)
	if err != nil {
		if archive, err = fetchAxe(path); err != nil {
			return "", err
		}
	}
	if sum := sha512.Sum512(archive); base64.StdEncoding.EncodeToString(sum[:]) != axeSHA512 {
		return "", fmt.Errorf("%s has the wrong hash; remove it", path)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return "", err
	}
	for files := tar.NewReader(unzipped); ; {
		if file, err := files.Next(); err != nil {
			return "", fmt.Errorf("find axe.min.js in %s: %w", path, err)
		} else if file.Name == "package/axe.min.js" {
			script, err := io.ReadAll(files)
			return string(script), err
		}
	}
})

func fetchAxe(path string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "axe")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	pack := exec.Command("npm", "pack", "--ignore-scripts", "axe-core@"+axeVersion)
	pack.Dir = dir
	if output, err := pack.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("fetch axe-core with npm: %w\n%s", err, output)
	}
	archive, err := os.ReadFile(filepath.Join(dir, axeArchive))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return archive, renameio.WriteFile(path, archive, 0o644)
}
