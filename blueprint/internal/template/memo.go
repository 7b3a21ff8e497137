package template

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// Memo keeps the renderings of templates that vary. Callers store it, so the way a key is computed and
// the JSON names of a memo never change.
type Memo interface {
	Get(key string) (Result, bool)
	Set(key string, memo Result)
}

// nondeterministic lists the functions that read the clock or draw random numbers. Sprig's date functions
// take what is not a date for now.
var nondeterministic = []string{
	"now", "ago", "date", "dateInZone", "date_in_zone", "htmlDate", "htmlDateInZone", "durationRound",
	"randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes", "randInt", "shuffle", "uuidv4",
	"bcrypt", "htpasswd", "encryptAES", "genPrivateKey", "genCA", "genCAWithKey",
	"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// Fingerprint is equal for templates that are written alike.
func (t *Template) Fingerprint() string {
	var text strings.Builder
	for _, p := range t.pieces {
		fmt.Fprintf(&text, "%t %t %q\n", p.action, p.tag, p.text)
	}
	return text.String()
}

// memo is one rendering, by Render or by RenderParts.
type memo struct {
	JSON      string   `json:"json,omitempty"` // as text, to keep its bytes
	Sensitive bool     `json:"sensitive,omitempty"`
	Parts     []Part   `json:"parts,omitempty"`
	Params    []string `json:"params,omitempty"` // the parameters that it read
}

// memoized calls render, unless the scope's memory holds what that gave before.
func (r *run) memoized(scope *Table, form string, render func() memo) memo {
	if !r.Varies || scope.Memo == nil {
		return render()
	}
	key := r.memoKey(scope, form)
	var m memo
	if kept, ok := scope.Memo.Get(key); ok && json.Unmarshal(kept.JSON, &m) == nil {
		r.allocate(len(kept.JSON))
		if params := scope.Entries["params"].Table; params != nil && params.OnRead != nil {
			for _, name := range m.Params {
				params.OnRead(name)
			}
		}
		return m
	}
	m = render()
	m.Sensitive, m.Params = r.sensitive, slices.Compact(slices.Sorted(slices.Values(r.reported)))
	encoded, err := json.Marshal(m)
	if err != nil {
		r.failOn("writing JSON", err)
	}
	scope.Memo.Set(key, Result{encoded, m.Sensitive})
	return m
}

// keyInput is a part of the scope that goes into a memo key.
type keyInput struct {
	path      []string
	namesOnly bool
}

// addKeyInputs records what a function such as hasKey reads of a table, given the names that it is asked about.
func (a *analyzer) addKeyInputs(table origin, function string, keys []origin) {
	if !table.inScope {
		return
	}
	switch function {
	case "dig":
		keys = keys[:min(1, len(keys))]
	case "omit":
		keys = []origin{{}}
	case "keys", "len", "empty", "not":
		a.keyInputs = append(a.keyInputs, keyInput{table.path, true})
		return
	}
	for _, key := range keys {
		if key.constant != nil {
			a.keyInputs = append(a.keyInputs, keyInput{path: table.member(*key.constant).path})
		} else {
			a.keyInputs = append(a.keyInputs, keyInput{path: table.path})
		}
	}
}

// keysGiven picks, of a selective function's arguments, those that name members.
func keysGiven(function string, args []origin) []origin {
	if function == "hasKey" || function == "pick" {
		return args[1:]
	}
	return args[:1]
}

func (r *run) memoKey(scope *Table, form string) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%s %q %d %q\n", form, r.MemoName, r.dialect, r.Fingerprint())
	inputs := append([]keyInput{{path: []string{"matrix"}}}, r.keyInputs...)
	for _, ref := range r.References {
		// A table that is only stepped through has further references, to what is read in it.
		if entry, _ := scope.Follow(ref.Path); ref.Whole || entry.Table == nil {
			inputs = append(inputs, keyInput{path: ref.Path})
		}
	}
	seen := map[string]bool{}
	for _, g := range inputs {
		if heading := fmt.Sprintf("%q %t\n", g.path, g.namesOnly); !seen[heading] {
			seen[heading] = true
			fmt.Fprint(sum, heading)
			entry, rest := scope.Follow(g.path)
			r.checkBudget()
			entry.JSON = narrow(entry.JSON, rest)
			r.digest(sum, entry, g.namesOnly)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Follow goes down a path as far as there are tables. A missing entry is zero.
func (t *Table) Follow(path []string) (entry Entry, rest []string) {
	for entry.Table = t; entry.Table != nil && len(path) > 0; path = path[1:] {
		var found bool
		if entry, found = entry.Table.find(path[0]); !found {
			return Entry{}, nil
		}
	}
	return entry, path
}

// narrow follows the rest of a path inside a JSON value, as far as it has objects with those keys.
func narrow(value json.RawMessage, path []string) json.RawMessage {
	for _, name := range path {
		var members map[string]json.RawMessage
		if json.Unmarshal(value, &members) != nil || members[name] == nil {
			break
		}
		value = members[name]
	}
	return value
}

func (r *run) digest(sum io.Writer, entry Entry, namesOnly bool) {
	if entry.Table == nil {
		var compact bytes.Buffer
		_ = json.Compact(&compact, entry.JSON) // what is missing or not JSON fails if it is read
		fmt.Fprintf(sum, "%t %t %d %s\n", entry.Sensitive, entry.Absent != "", compact.Len(), compact.Bytes())
		return
	}
	fmt.Fprintf(sum, "table of %d\n", len(entry.Table.Entries))
	for _, name := range slices.Sorted(maps.Keys(entry.Table.Entries)) {
		fmt.Fprintf(sum, "%q\n", name)
		if member := entry.Table.Entries[name]; !namesOnly {
			r.checkBudget()
			r.digest(sum, member, false)
		}
	}
}
