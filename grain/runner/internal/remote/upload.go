package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// entry is a file or folder to make on a host. A folder comes before what it holds.
type entry struct {
	path string
	mode fs.FileMode
	size int64
	open func() (io.ReadCloser, error)
}

// listUpload says what goes where. isFolder asks the host about a path.
func listUpload(localPath, destination string, isFolder func(string) (bool, error)) ([]entry, error) {
	if destination == "" || strings.ContainsRune(destination, 0) {
		return nil, errors.New("`destination` must be a path")
	}
	info, err := os.Stat(localPath)
	if err != nil {
		return nil, err
	}
	into := strings.HasSuffix(destination, "/")
	destination = fromHome(destination)
	switch {
	case info.IsDir():
		into = !strings.HasSuffix(localPath, "/")
	case !into:
		if into, err = isFolder(destination); err != nil {
			return nil, err
		}
	}
	if into {
		destination = below(destination, filepath.Base(localPath))
	}
	entries, err := listTree(localPath, destination, nil)
	if err == nil && info.IsDir() && !into {
		// The folder itself is not what was sent, so it is only made if it is missing.
		entries[0].mode = fs.ModeDir | 0o755
	}
	return entries, err
}

// listTree follows links, since what they name need not exist on the host.
func listTree(localPath, destination string, ancestors []fs.FileInfo) ([]entry, error) {
	info, err := os.Stat(localPath)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return []entry{{destination, info.Mode(), info.Size(), func() (io.ReadCloser, error) { return os.Open(localPath) }}}, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is neither a file nor a folder", localPath)
	case slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		return nil, fmt.Errorf("%s is a link to a folder that holds it", localPath)
	}
	children, err := os.ReadDir(localPath)
	if err != nil {
		return nil, err
	}
	// Its owner must be able to fill it.
	entries := []entry{{path: destination, mode: info.Mode() | 0o700}}
	for _, child := range children {
		more, err := listTree(filepath.Join(localPath, child.Name()), below(destination, child.Name()), append(ancestors, info))
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

// below does not clean the path, which would spoil //server/share.
func below(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }

// fromHome spells a path so that no program takes it for an option. Sessions start in the user's home.
func fromHome(name string) string {
	switch {
	case name == "~" || strings.HasPrefix(name, "~/"):
		return "." + name[1:]
	case strings.HasPrefix(name, "-"):
		return "./" + name
	}
	return name
}

// stagingFolder is beside a file, since a rename is atomic only within a file system.
func stagingFolder(file string) string { return below(path.Dir(file), ".torq-"+randomName()) }

// shortOutput keeps the start of what one of torq's own commands printed.
type shortOutput []byte

func (c *shortOutput) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), 2048-len(*c))]...)
	return len(p), nil
}

// explain puts the host's words in place of an exit code, which is not that of a user's script.
func (c *shortOutput) explain(err error) error {
	if exit := new(exitError); errors.As(err, &exit) {
		return errors.New(cmp.Or(strings.TrimSpace(string(*c)), exit.Error()))
	}
	return err
}
