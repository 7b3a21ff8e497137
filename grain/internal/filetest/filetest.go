// Package filetest writes and reads folders of files for tests. A file whose text is "-> TARGET" is a link, and one
// that starts with "#!" may be run.
package filetest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Write makes a file and its folders, and returns its name.
func Write(t testing.TB, name, text string) string {
	t.Helper()
	err := os.MkdirAll(filepath.Dir(name), 0o755)
	switch target, isLink := strings.CutPrefix(text, "-> "); {
	case err != nil:
	case isLink:
		_ = os.Remove(name) // Symlink reports a file that is still there
		err = os.Symlink(strings.TrimSpace(target), name)
	case strings.HasPrefix(text, "#!"):
		err = os.WriteFile(name, []byte(text), 0o755)
	default:
		err = os.WriteFile(name, []byte(text), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return name
}

// WriteAll writes files by their paths from dir, and returns dir.
func WriteAll(t testing.TB, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		Write(t, filepath.Join(dir, name), text)
	}
	return dir
}

// ReadAll is the reverse of [WriteAll]. It passes over what is removed from dir meanwhile.
func ReadAll(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if target, notLink := os.Readlink(filepath.Join(dir, name)); notLink == nil && name != "." {
			files[name] = "-> " + target
		} else if err == nil && e.Type().IsRegular() {
			var text []byte
			text, err = os.ReadFile(filepath.Join(dir, name))
			files[name] = string(text)
		}
		if errors.Is(err, fs.ErrNotExist) && name != "." {
			return nil
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
