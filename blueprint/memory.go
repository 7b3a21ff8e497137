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
// Memory of its own, and each blueprint nested in it.
//
// Keys and values are opaque. A key changes with the template, its place in the blueprint, the matrix
// instance and the values that it refers to. Store both as secrets: a value may hold a generated
// password although it is not Sensitive.
type Memo interface {
	// Get returns the value that was kept under key, if any.
	Get(key string) (Value, bool)
	// Set stores a value under key.
	Set(key string, value Value)
}

// templateMemory is a Memory as templates take it.
type templateMemory struct{ Memo }

func (m templateMemory) Get(key string) (template.Result, bool) {
	value, ok := m.Memo.Get(key)
	return value.result(), ok
}

func (m templateMemory) Set(key string, result template.Result) { m.Memo.Set(key, valueOf(result)) }

// nameSettings gives each template that varies a name that edits elsewhere in the file do not change.
// Equal templates in one list are numbered in order.
func (p *parser) nameSettings() {
	if !slices.ContainsFunc(p.texts, func(t *text) bool { return t.Varies() }) {
		return
	}
	routes, earlier := map[*document.Node]string{}, map[[2]string]int{}
	noteRoutes(p.Root, "", routes)
	for _, t := range p.texts {
		if t.Varies() {
			alike := [2]string{routes[t.node], t.Spelling()}
			t.Setting = fmt.Sprint(alike[0], "/", earlier[alike])
			earlier[alike]++
		}
	}
}

// noteRoutes digests the keys that lead to each node. An item of a list adds its name, if it has one,
// and never its index, so a list of pairs has the routes of a map.
func noteRoutes(n *document.Node, route string, routes map[*document.Node]string) {
	routes[n] = route
	for _, item := range n.Items {
		if name := item.Get("name"); name != nil && len(item.Pairs) > 1 {
			noteRoutes(item, extendRoute(route, name.Text), routes)
		} else {
			noteRoutes(item, route, routes)
		}
	}
	for _, pair := range n.Pairs {
		routes[pair.Key] = route
		noteRoutes(pair.Value, extendRoute(route, pair.Key.Text), routes)
	}
}

func extendRoute(route, key string) string {
	sum := sha256.Sum256([]byte(route + "/" + key))
	return hex.EncodeToString(sum[:16])
}
