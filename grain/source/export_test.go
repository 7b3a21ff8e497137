package source

import (
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// UnpackIgnoringCase is Unpack as on a disk that ignores the case and Unicode form of names.
func UnpackIgnoringCase(r io.Reader, digest, dir string) error {
	w := newTreeWriter(dir)
	w.onDisk = func(name string) string { return filepath.Join(dir, strings.ToLower(norm.NFC.String(name))) }
	return w.unpack(r, digest, nil)
}
