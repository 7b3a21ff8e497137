// Package tfconfig reads Terraform and OpenTofu modules from an [fs.FS], without running either tool.
//
// [HasModule] needs only a folder's listing. [Read] describes a module and the local modules that it calls. It
// passes over mistakes, which Terraform explains better. [Reader.ReadRoot] reads the root module alone, and does report
// them. [Scope] evaluates expressions as far as the files allow: whatever needs more is an unknown value.
//
// The server may use only HasModule, and Scope and [Reader.Parse] in the mode [Untrusted]. The rest has no bounds.
package tfconfig

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// The engines, as a grain names them.
const (
	Terraform = "terraform"
	OpenTofu  = "opentofu"
)

// HasModule reports whether dir has configuration files for the engine. It opens no file.
func HasModule(fsys fs.FS, dir, engine string) bool {
	return len(configFiles(list(fsys, dir), engine)) > 0
}

// Extension returns a file's extension, less any .json after it.
func Extension(name string) string { return path.Ext(strings.TrimSuffix(name, ".json")) }

// IsConfigFile reports whether a file's extension is one that the engine reads.
func IsConfigFile(name, engine string) bool {
	return Extension(name) == ".tf" || Extension(name) == ".tofu" && engine == OpenTofu
}

// IsAutoVarFile reports whether Terraform reads variables from a file of this name without being told to.
func IsAutoVarFile(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

// list returns the sorted names of the files in dir.
func list(fsys fs.FS, dir string) (names []string) {
	entries, _ := fs.ReadDir(fsys, dir)
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// configFiles picks the files that the engine reads, in its order: override files come last. For OpenTofu, a.tofu
// hides a.tf, and a.tofu.json hides a.tf.json.
func configFiles(sorted []string, engine string) []string {
	var ordinary, overrides []string
	for _, name := range sorted {
		bare := strings.TrimSuffix(name, ".json")
		stem := strings.TrimSuffix(bare, path.Ext(bare))
		twin := stem + ".tofu" + name[len(bare):]
		_, hasTwin := slices.BinarySearch(sorted, twin)
		switch {
		case strings.HasPrefix(name, ".") || !IsConfigFile(name, engine):
		case engine == OpenTofu && hasTwin && name != twin:
		case strings.HasSuffix("_"+stem, "_override"):
			overrides = append(overrides, name)
		default:
			ordinary = append(ordinary, name)
		}
	}
	return append(ordinary, overrides...)
}

// maxLinks is Linux's limit on the links in one path.
const maxLinks = 40

// FollowLinks returns the path that name leads to, and the links on the way. The path is "" if the links loop or
// readLink fails. For a name that is no link, readLink returns "".
func FollowLinks(name string, readLink func(name string) (target string, ok bool)) (actual string, links []string) {
	actual = "."
	for rest := name; rest != ""; {
		if path.IsAbs(rest) {
			actual = "/"
		}
		step, after, _ := strings.Cut(rest, "/")
		next := path.Join(actual, step)
		switch target, ok := readLink(next); {
		case !ok || len(links) > maxLinks:
			return "", links
		case target != "":
			links, rest = append(links, next), target+"/"+after
		default:
			actual, rest = next, strings.TrimLeft(after, "/")
		}
	}
	return actual, links
}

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
	isHidden := func(entry fs.DirEntry) bool { return d.locate(path.Join(name, entry.Name())) == "" }
	return slices.DeleteFunc(entries, isHidden), err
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
