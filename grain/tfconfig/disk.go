package tfconfig

import (
	"io/fs"
	"os"
	"path"
	"slices"
)

// Disk is this machine's file system. Unlike [os.DirFS], it takes names that are absolute or climb out of Dir, as the
// tools do. So it is for the runner and the CLI, and never for the server.
type Disk struct {
	// Dir is where relative names start.
	Dir string
	// Visible, if set, hides the paths for which it is false.
	Visible func(path string) bool
}

func (d Disk) Open(name string) (fs.File, error)      { return os.Open(d.locate(name)) }
func (d Disk) Stat(name string) (fs.FileInfo, error)  { return os.Stat(d.locate(name)) }
func (d Disk) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(d.locate(name)) }
func (d Disk) ReadLink(name string) (string, error)   { return os.Readlink(d.locate(name)) }

func (d Disk) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(d.locate(name))
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return d.locate(path.Join(name, e.Name())) == "" }), err
}

// locate returns "" for a hidden name. No file has that path.
func (d Disk) locate(name string) string {
	if name = Join(d.Dir, name); d.Visible != nil && !d.Visible(name) {
		return ""
	}
	return name
}

// Join joins name to dir, unless name is absolute.
func Join(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}
