package footprint

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/tgconfig"
)

const (
	// wildcard stands, in a pattern, for text that is not known.
	wildcard = "\x00"
	// root is the tree's absolute path during evaluation. It is distinctive, so that it can be found in any string.
	root = "/torq-snapshot-root"
)

// role is what a path is used as.
type role uint8

const (
	asData    role = iota
	asMention      // it appears in a string, and may be a script or a module
	asName         // only whether it exists counts
	asModule
	asModules // any folder below it may be the module
	asUnit
)

// reference is a file or folder that may be read. It need not exist.
type reference struct {
	path string
	// relative is true if path starts in the working folder, and not at the root.
	relative bool
	as       role
}

var wholeTree = reference{path: "."}

func absolute(name string) string { return path.Join(root, name) }

// referTo turns a pattern into a reference, unless it is outside the tree.
func referTo(pattern string, as role) (reference, bool) {
	if known, rest, open := strings.Cut(pattern, wildcard); open {
		if known == "" {
			return wholeTree, true
		}
		if known != root && !strings.HasSuffix(known, "..") {
			known = path.Dir(known + "x")
		}
		if pattern = known + strings.Repeat("/..", strings.Count(rest, "..")); as == asModule {
			as = asModules
		} else {
			as = asData
		}
	}
	if !path.IsAbs(pattern) {
		return reference{strings.Clone(path.Clean(pattern)), true, as}, pattern != ""
	}
	pattern = path.Clean(pattern)
	return reference{path: path.Join(".", strings.TrimPrefix(pattern, root)), as: as}, tgconfig.Within(pattern, root)
}

// from anchors a relative reference at dir.
func (r reference) from(dir string) reference {
	if r.relative {
		r.path, r.relative = path.Join(dir, r.path), false
	}
	return r
}

// references is a set.
type references map[reference]bool

func (s references) add(pattern string, as role) {
	if ref, ok := referTo(pattern, as); ok {
		s[ref] = true
	}
}

// addMentions adds the paths that appear in a string, which may be a command. A word that starts with neither the root
// nor a dot counts as a path only if anyWord is true.
func (s references) addMentions(text string, anyWord bool) {
	if !anyWord && !strings.Contains(text, root) && !strings.Contains(text, "./") && !strings.HasSuffix(text, "..") {
		return
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`=,;:|&<>()", r) })
	if len(words) > 1 && !strings.Contains(text, "\n") {
		words = append(words, text) // a name may hold a space
	}
	for _, word := range words {
		word = globPattern(word)
		if at := strings.Index(word, root); at >= 0 {
			s.add(word[at:], asMention)
		} else if word = strings.TrimPrefix(word, "@"); dotted.MatchString(word) || anyWord && !strings.HasPrefix(word, wildcard) {
			s.add(word, asMention)
		}
	}
}

var (
	dotted = regexp.MustCompile(`^\.(?:/|\./|\.$)|^[\w.-]+/(?:[\w.-]+/)*\.\./`)
	globs  = strings.NewReplacer("*", wildcard, "?", wildcard, "[", wildcard, "{", wildcard, "$", wildcard)
)

// globPattern turns a glob, or a shell word, into a pattern.
func globPattern(word string) string { return globs.Replace(word) }

func (s references) list() []reference {
	return slices.SortedFunc(maps.Keys(s), func(a, b reference) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.as, b.as))
	})
}
