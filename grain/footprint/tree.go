// Package footprint tells whether a grain's own source has changed, in a snapshot of a whole repository.
//
// [Read] hashes every file, and evaluates each module, unit and stack as far as can be done without
// running anything. It keeps only the paths that they refer to. [Tree.Unit] and its like follow those from one
// grain's folder, and digests the files that it reaches. The commit and refs count only for a grain that runs git.
//
// A missed change is worse than a needless run. So text that cannot be evaluated becomes a pattern,
// with a wildcard for each unknown part, and a pattern stands for the whole folder before its
// first wildcard: at worst the whole tree.
package footprint

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

// maxText is the size of the largest configuration or script that is searched for paths.
const maxText = 1 << 20

// Tree holds a snapshot's content hashes, and what its configuration files refer to. It is safe for
// concurrent use, and holds no file's contents. Its paths are from the root, which is ".".
type Tree struct {
	entries map[string]*entry
	modules map[string][]reference // by folder
	units   map[string]*unit       // by folder, with those that stacks generate
	scripts map[string][]reference
	git     string // a digest of the commit, branch, tags and remotes
}

// entry is a file, a folder or a link.
type entry struct {
	sum        [sha256.Size]byte
	isFolder   bool
	executable bool
	target     string   // of a link
	children   []string // their paths
}

// Read reads a snapshot to its end. It fails as [source.Scan] does, and never for what a file holds.
func Read(archive io.Reader, digest string) (*Tree, error) {
	r := newReader()
	var err error
	if r.git, err = source.Walk(archive, digest, r.add); err != nil {
		return nil, err
	}
	r.evaluate()
	return r.Tree, nil
}

// reader builds a Tree. It is also the file system in which the configuration files are evaluated.
type reader struct {
	*Tree
	texts  map[string][]byte // of configuration files
	buffer []byte
	config *tfconfig.Reader
}

func newReader() *reader {
	return &reader{
		Tree: &Tree{
			entries: map[string]*entry{".": {isFolder: true}},
			modules: map[string][]reference{}, units: map[string]*unit{}, scripts: map[string][]reference{},
		},
		texts: map[string][]byte{}, buffer: make([]byte, 64<<10),
	}
}

func (r *reader) add(header *tar.Header, content io.Reader) error {
	name := strings.TrimSuffix(header.Name, "/")
	e := &entry{isFolder: header.Typeflag == tar.TypeDir}
	parent := r.entries[path.Dir(name)]
	r.entries[name], parent.children = e, append(parent.children, name)
	switch header.Typeflag {
	case tar.TypeSymlink:
		e.target = header.Linkname
	case tar.TypeReg:
		e.executable = header.Mode&0o100 != 0
		text, err := io.ReadAll(io.LimitReader(content, maxText))
		if err != nil {
			return err
		}
		sum := sha256.New()
		sum.Write(text)
		if _, err := io.CopyBuffer(sum, content, r.buffer); err != nil {
			return err
		}
		sum.Sum(e.sum[:0])
		if (isModuleFile(name) || isTerragruntFile(name)) && header.Size <= maxText {
			r.texts[name] = text
		} else if isScript(name, e.executable, text) {
			r.scripts[name] = scriptReferences(name, string(text))
		}
	}
	return nil
}

func (r *reader) evaluate() {
	r.config = &tfconfig.Reader{FS: r, Root: root, Mode: tfconfig.Untrusted}
	for dir, e := range r.entries {
		if !e.isFolder {
			continue
		}
		if references := r.module(dir); len(references) > 0 {
			r.modules[dir] = references
		}
		if tgconfig.IsUnit(r, dir) {
			r.units[dir] = r.newEvaluation(tgconfig.Place{Dir: dir}).unit()
		}
	}
	// Stacks come second, since what they generate replaces what was left in their folders.
	for dir, e := range r.entries {
		if e.isFolder && tgconfig.IsStack(r, dir) && !strings.Contains(dir, tgconfig.StackDir) {
			r.newEvaluation(tgconfig.Place{Dir: dir}).stack(new(int))
		}
	}
}

// Open fails, since the reader has kept few files' contents. Package tgconfig uses only Stat and ReadFile.
func (r *reader) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (r *reader) Stat(name string) (fs.FileInfo, error) {
	actual, _ := r.resolve(name)
	if actual == "" {
		return nil, fs.ErrNotExist
	}
	header := tar.Header{Name: name}
	if r.entries[actual].isFolder {
		header.Typeflag = tar.TypeDir
	}
	return header.FileInfo(), nil
}

// ReadFile fails for a file that is too large, or whose name is not that of a configuration.
func (r *reader) ReadFile(name string) ([]byte, error) {
	actual, _ := r.resolve(name)
	if text, kept := r.texts[actual]; kept {
		return text, nil
	}
	return nil, errors.ErrUnsupported
}

func isModuleFile(name string) bool {
	return tfconfig.IsConfigFile(name, tfconfig.OpenTofu) || tfconfig.Extension(name) == ".tfvars"
}

func isTerragruntFile(name string) bool {
	return tfconfig.Extension(name) == ".hcl" && !strings.HasSuffix(name, ".terraform.lock.hcl")
}

func (t *Tree) holds(name string) bool {
	actual, _ := t.resolve(name)
	return actual != ""
}

// resolve follows links. It returns the path that name leads to, if any, and the links on the way.
func (t *Tree) resolve(name string) (actual string, links []string) {
	if e := t.entries[name]; e != nil && e.target == "" {
		return name, nil
	}
	return tfconfig.FollowLinks(name, func(name string) (string, bool) {
		if e := t.entries[name]; e != nil {
			return e.target, true
		}
		return "", false
	})
}
