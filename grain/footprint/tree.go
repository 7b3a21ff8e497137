// Package footprint tells whether a grain's own source has changed, in a snapshot of a whole repository.
//
// [Read] hashes every file, and evaluates each module, unit and stack as far as can be done without
// running anything. It keeps only the paths that they refer to. [Tree.Of] follows those from one
// grain's folder, and digests the files that it reaches. What git tells counts only for a grain that asks it.
//
// A missed change is worse than a needless run. So text that cannot be evaluated becomes a pattern,
// with a wildcard for each unknown stretch, and a pattern stands for the whole folder before its
// first wildcard: at worst the whole tree.
package footprint

import (
	"archive/tar"
	"crypto/sha256"
	"io"
	"path"
	"strings"

	"github.com/torq-env/torq/grain/source"
)

const (
	// maxText is the size of the largest configuration or script that is looked into.
	maxText = 1 << 20
	// maxLinks is Linux's limit on the links in one path.
	maxLinks = 40
)

// Tree holds a snapshot's content hashes, and what its configuration files refer to. It is safe for
// concurrent use, and holds no file's contents. Its paths are from the root, which is ".".
type Tree struct {
	entries map[string]*entry
	modules map[string][]reference // by folder
	units   map[string]*unit       // by folder, with those that stacks generate
	scripts map[string][]reference
	git     string // a digest of what git tells
}

// entry is a file, a folder or a link.
type entry struct {
	sum      [sha256.Size]byte
	isFolder bool
	runs     bool
	target   string   // of a link
	children []string // their paths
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

// reader is a Tree in the making.
type reader struct {
	*Tree
	texts  map[string][]byte // of configuration files
	buffer []byte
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
		e.runs = header.Mode&0o100 != 0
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
		if isConfiguration(name) && header.Size <= maxText {
			r.texts[name] = text
		} else if isScript(name, e.runs, text) {
			r.scripts[name] = scriptReferences(name, string(text))
		}
	}
	return nil
}

func (r *reader) evaluate() {
	shared := &library{reader: r}
	for dir, e := range r.entries {
		if !e.isFolder {
			continue
		}
		if references := r.module(e); len(references) > 0 {
			r.modules[dir] = references
		}
		if r.fileIn(dir, unitFile) != "" {
			r.units[dir] = shared.unit(place{dir: dir})
		}
	}
	// These come second, since what a stack generates replaces what was left in its folder.
	for dir, e := range r.entries {
		if e.isFolder && r.fileIn(dir, stackFile) != "" && !strings.Contains(dir, generatedFolder) {
			shared.stack(place{dir: dir}, new(int))
		}
	}
}

// fileIn returns the path of a folder's configuration file, in either syntax, or nothing.
func (t *Tree) fileIn(dir, name string) string {
	for _, name := range []string{name, name + ".json"} {
		if name = path.Join(dir, name); t.holds(name) {
			return name
		}
	}
	return ""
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
	actual = "."
	for rest := name; rest != ""; {
		var step string
		step, rest, _ = strings.Cut(rest, "/")
		next := path.Join(actual, step)
		switch e := t.entries[next]; {
		case e == nil || len(links) > maxLinks:
			return "", links
		case e.target != "":
			links, rest = append(links, next), e.target+"/"+rest
		default:
			actual = next
		}
	}
	return actual, links
}

// within reports whether name is dir, or below it.
func within(name, dir string) bool {
	return dir == "." || strings.HasPrefix(name, dir) && (len(name) == len(dir) || name[len(dir)] == '/')
}
