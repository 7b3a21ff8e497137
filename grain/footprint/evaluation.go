package footprint

import (
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/torq-env/torq/grain/tgconfig"
)

// evaluation gathers the references of one unit or stack.
type evaluation struct {
	*tgconfig.Config
	tree   *reader
	refers references
	scopes map[*tgconfig.File]*scope
	// searched counts the files whose function calls have been noted.
	searched int
	// lost is true if it reads a configuration that cannot be found or understood.
	lost bool
}

func (r *reader) newEvaluation(at tgconfig.Place) *evaluation {
	e := &evaluation{Config: tgconfig.New(r.config, at), tree: r, refers: references{}, scopes: map[*tgconfig.File]*scope{}}
	e.Candidates = func(from *tgconfig.File, path hcl.Expression) (names []string) {
		for _, pattern := range e.scope(from).patternsOf(path) {
			names = append(names, e.matching(from, pattern)...)
		}
		return names
	}
	return e
}

func (e *evaluation) scope(f *tgconfig.File) *scope {
	if e.scopes[f] == nil {
		e.scopes[f] = newScope(f.Scope, e.refers, path.Dir(f.Name))
		e.scopes[f].file, e.scopes[f].unit = f, e
	}
	return e.scopes[f]
}

// matching lists the configurations that a pattern in a file may name.
func (e *evaluation) matching(from *tgconfig.File, pattern string) (matches []string) {
	ref, inTree := referTo(pattern, asData)
	switch ref = ref.from(from.Base); {
	case !inTree:
		return nil
	case !strings.Contains(pattern, wildcard):
		return []string{from.Locate(pattern)}
	case ref.path == ".":
		e.lost = true
		return nil
	}
	e.refers[ref] = true
	actual, _ := e.tree.resolve(e.Stored(ref.path))
	ending := pattern[strings.LastIndexAny(pattern, wildcard+"/")+1:]
	for pending := []string{actual}; actual != "" && len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		pending = append(pending, e.tree.entries[name].children...)
		if isTerragruntFile(name) && strings.HasSuffix(name, ending) {
			matches = append(matches, name)
		}
	}
	return matches
}

// noteCalls notes the function calls in each file that is new since the last time. That can load further files.
func (e *evaluation) noteCalls() {
	for ; e.searched < len(e.Files); e.searched++ {
		f := e.Files[e.searched]
		e.scope(f).noteCalls(f.Body)
	}
}

// noteFiles brings refers and lost up to date with the files that have been loaded or looked for.
func (e *evaluation) noteFiles() {
	e.noteCalls()
	for name := range e.Requested {
		e.refers[reference{path: name}] = true
	}
	for name := range e.Found {
		e.refers[reference{path: name, as: asName}] = true
	}
	e.lost = e.lost || e.Err != nil
}

// finish gives u the references that were gathered.
func (e *evaluation) finish(u *unit) *unit {
	e.noteFiles()
	u.home = e.Stored(e.Dir)
	if e.lost {
		e.refers[wholeTree], u.readsAny = true, true
	}
	for _, ref := range e.refers.list() {
		if !ref.relative {
			ref.path = e.Stored(ref.path)
		}
		u.references = append(u.references, ref)
	}
	return u
}
