package source

import (
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// UnpackIgnoringCase is Unpack as on a disk that takes names for one whatever their case and Unicode form.
func UnpackIgnoringCase(r io.Reader, digest, dir string) error {
	return unpack(r, digest, dir, newTreeWriter(func(name string) string { return filepath.Join(dir, strings.ToLower(norm.NFC.String(name))) }))
}
