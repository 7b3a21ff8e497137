package blueprint

import (
	"iter"
	"regexp"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
)

// renderedScalars leaves out the parts of a blueprint that are prose or plain data.
func renderedScalars(root *document.Node) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, pair := range root.Pairs {
			if !slices.Contains([]string{"description", "inputs", "metadata"}, pair.Key.Text) && !eachScalar(pair.Value, yield) {
				return
			}
		}
	}
}

func eachScalar(n *document.Node, yield func(string) bool) bool {
	if n.Kind == document.Scalar {
		return yield(n.Text)
	}
	return !slices.ContainsFunc(n.Items, func(item *document.Node) bool { return !eachScalar(item, yield) }) &&
		!slices.ContainsFunc(n.Pairs, func(pair document.Pair) bool { return !yield(pair.Key.Text) || !eachScalar(pair.Value, yield) })
}

var liquidReference = regexp.MustCompile(`(?:^|[\s(])\.(?:inputs|grains|params)[.\[]`)

// checkDialect finds a Liquid reference in a file that uses << >>, where it would stay text.
func (p *parser) checkDialect() {
	for _, t := range p.texts {
		for _, braces := range t.Braces() {
			if p.tooManyErrors() {
				return
			}
			if liquidReference.MatchString(braces.Inner) {
				p.errorf(t.place(braces.Offset), "{{ }} is plain text in a file that uses << >>; write << %s >>", braces.Inner)
			}
		}
	}
}
