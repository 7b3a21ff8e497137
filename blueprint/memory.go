package blueprint

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

// Memory holds still the templates that can give another result from the same values, such as those
// that call randAlphaNum or now. No other template uses it.
//
// A key is a digest of a template's setting, its text, the matrix instance and the values that it
// refers to. A value is in a form of this package's own. Both may derive from secrets, and a value
// may be a generated password although it is not Sensitive. Give each environment a Memory of its
// own, and each blueprint nested in it.
type Memory interface {
	Recall(key string) (Value, bool)
	Keep(key string, value Value)
}

// templateMemory is a Memory as templates take it.
type templateMemory struct{ Memory }

func (m templateMemory) Recall(key string) (template.Result, bool) {
	value, ok := m.Memory.Recall(key)
	return template.Result(value), ok
}

func (m templateMemory) Keep(key string, result template.Result) { m.Memory.Keep(key, Value(result)) }

// nameSettings tells each template that varies which setting it is, in a way that edits elsewhere in
// the file do not change. Equal templates that only a list tells apart are numbered in order.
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
			noteRoutes(item, onward(route, name.Text), routes)
		} else {
			noteRoutes(item, route, routes)
		}
	}
	for _, pair := range n.Pairs {
		routes[pair.Key] = route
		noteRoutes(pair.Value, onward(route, pair.Key.Text), routes)
	}
}

func onward(route, key string) string {
	sum := sha256.Sum256([]byte(route + "/" + key))
	return hex.EncodeToString(sum[:16])
}
