package source

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/internal/shortlist"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

type kind int

const (
	missing kind = iota
	folder
	file
	link
	outside // a link that leaves the tree or never ends, or a file that is withheld
)

type node struct {
	kind     kind
	path     string           // of a file, through no link
	target   string           // of a link
	withheld string           // why a file is outside
	children map[string]*node // of a folder
}

func newFolder() *node { return &node{kind: folder, children: map[string]*node{}} }

// Index says what a snapshot holds. Paths use slashes and start at the root, which is ".". Links
// inside the tree are followed. The zero value holds nothing.
type Index struct {
	root *node
}

// IsDir reports whether path is a folder.
func (x Index) IsDir(path string) bool { return x.resolve(path).kind == folder }

// IsFile reports whether path is a regular file.
func (x Index) IsFile(path string) bool { return x.resolve(path).kind == file }

// Outside reports whether path is missing because it leaves the tree: by "..", by being absolute,
// or at or through a link that [Pack] left out. A loop of links counts too.
func (x Index) Outside(path string) bool { return x.resolve(path).kind == outside }

// List returns the sorted names, not paths, of what dir holds; nil if it is not a folder.
func (x Index) List(dir string) []string {
	children := x.resolve(dir).children
	return slices.DeleteFunc(slices.Sorted(maps.Keys(children)), func(name string) bool {
		return children[name].kind == outside
	})
}

var configuration = regexp.MustCompile(`\.(tf|tofu|tfvars|hcl)(\.json)?$`)

// LostConfiguration lists the files that Terraform or Terragrunt would have read, but that [Pack]
// left out as links that leave the tree. The tools would go on without them, and without a word.
func (x Index) LostConfiguration() []string {
	var lost []string
	var visit func(dir string, at *node)
	visit = func(dir string, at *node) {
		for name, child := range at.children {
			if file := path.Join(dir, name); child.kind == folder {
				visit(file, child)
			} else if configuration.MatchString(name) && x.Outside(file) {
				lost = append(lost, file)
			}
		}
	}
	if x.root != nil {
		visit(".", x.root)
	}
	slices.Sort(lost)
	return lost
}

// Withheld returns an error if name is, or is a folder that holds, a file which [Mirror.Pack] left
// out because it could not give what git would: one in Git LFS, for instance. Ask it before
// [Index.Outside], which is true of such a file too.
func (x Index) Withheld(name string) error {
	var found []string
	var visit func(name string, at *node)
	visit = func(name string, at *node) {
		if at.withheld != "" {
			found = append(found, name+" "+at.withheld)
		}
		for base, child := range at.children {
			visit(path.Join(name, base), child)
		}
	}
	at := x.resolve(name)
	if visit(path.Clean(name), &at); len(found) == 0 {
		return nil
	}
	slices.Sort(found)
	return fmt.Errorf("%s, which torq does not check out; commit it as plain content or, if no grain needs it, "+
		"move it or mark it export-ignore in .gitattributes", shortlist.Of(found))
}

// resolve follows name as the kernel would, where ".." after a link starts from the link's target.
// It goes on past a missing name, because a run may yet create a folder there.
func (x Index) resolve(name string) node {
	if x.root == nil {
		return node{}
	}
	if path.IsAbs(name) {
		return node{kind: outside}
	}
	trail, rest := []*node{x.root}, strings.Split(name, "/")
	broken := false
	for links := 0; len(rest) > 0; {
		here, part := trail[len(trail)-1], rest[0]
		rest = rest[1:]
		broken = broken || here.kind != folder
		next := here.children[part]
		switch {
		case part == "" || part == ".":
		case part == "..":
			if trail = trail[:len(trail)-1]; len(trail) == 0 {
				return node{kind: outside}
			}
		case next == nil:
			trail = append(trail, &node{})
		case next.kind == outside:
			return *next
		case next.kind == link:
			if links++; links > maxLinks || path.IsAbs(next.target) {
				return node{kind: outside}
			}
			rest = append(strings.Split(next.target, "/"), rest...)
		default:
			trail = append(trail, next)
		}
	}
	if broken {
		return node{}
	}
	return *trail[len(trail)-1]
}

// add records a new name in a folder that is already there, following no link, and reports
// whether it could. detail is a link's target, or why a file is withheld.
func (x Index) add(name string, k kind, detail string) bool {
	parts := strings.Split(name, "/")
	parent, base := x.root, parts[len(parts)-1]
	for _, part := range parts[:len(parts)-1] {
		if parent = parent.children[part]; parent == nil {
			return false
		}
	}
	if parent.kind != folder || parent.children[base] != nil {
		return false
	}
	switch k {
	case folder:
		parent.children[base] = newFolder()
	case outside:
		parent.children[base] = &node{kind: k, withheld: detail}
	default:
		parent.children[base] = &node{kind: k, path: name, target: detail}
	}
	return true
}
