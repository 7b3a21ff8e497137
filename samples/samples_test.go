package samples

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

// An embedded folder silently loses the names in it that begin with an underscore.
func TestEveryFileOfTheRepositoryIsEmbedded(t *testing.T) {
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (name == "aws" || name == "kubernetes" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case path.Ext(name) != ".go" && name != "README.md" && !strings.HasPrefix(entry.Name(), "."):
			_, err = fs.Stat(Files, name)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
