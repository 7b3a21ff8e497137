package blueprint

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

// Memo stores the results of templates that vary, such as those that call randAlphaNum or now, so
// that rendering one again gives the same result. No other template uses it. Give each environment a
// Memo of its own, and each blueprint nested in it.
//
// Keys and values are opaque. A key changes with the template, its place in the blueprint, the matrix
// instance and the values that it refers to. Store both as secrets: a value may hold a generated
// password although it is not Sensitive.
type Memo interface {
	// Get returns the value that was stored under key, if any.
	Get(key string) (Value, bool)
	// Set stores a value under key.
	Set(key string, value Value)
}

// templateMemo adapts a Memo to the template package.
type templateMemo struct{ Memo }

func (m templateMemo) Get(key string) (template.Result, bool) {
	value, ok := m.Memo.Get(key)
	return template.Result{JSON: value.JSON, Sensitive: value.Sensitive}, ok
}

func (m templateMemo) Set(key string, result template.Result) { m.Memo.Set(key, valueOf(result)) }

// assignMemoNames gives each template that varies a name that edits elsewhere in the file do not change.
// Equal templates in one list are numbered in order.
func (p *parser) assignMemoNames() {
	if !slices.ContainsFunc(p.texts, func(t *text) bool { return t.Varies }) {
		return
	}
	paths, earlier := map[*document.Node]string{}, map[[2]string]int{}
	hashKeyPaths(p.Root, "", paths)
	for _, t := range p.texts {
		if t.Varies {
			alike := [2]string{paths[t.node], t.Fingerprint()}
			t.MemoName = fmt.Sprint(alike[0], "/", earlier[alike])
			earlier[alike]++
		}
	}
}

// hashKeyPaths hashes the keys that lead to each node. An item of a list adds its name, if it has one,
// and never its index, so a list of pairs has the paths of a map.
func hashKeyPaths(n *document.Node, path string, paths map[*document.Node]string) {
	paths[n] = path
	for _, item := range n.Items {
		if name := item.Get("name"); name != nil && len(item.Pairs) > 1 {
			hashKeyPaths(item, extendKeyPath(path, name.Text), paths)
		} else {
			hashKeyPaths(item, path, paths)
		}
	}
	for _, pair := range n.Pairs {
		paths[pair.Key] = path
		hashKeyPaths(pair.Value, extendKeyPath(path, pair.Key.Text), paths)
	}
}

func extendKeyPath(path, key string) string {
	sum := sha256.Sum256([]byte(path + "/" + key))
	return hex.EncodeToString(sum[:16])
}
