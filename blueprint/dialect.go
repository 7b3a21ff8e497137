package blueprint

import (
	"regexp"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
)

// renderedScalars leaves out the parts of a blueprint that are prose or plain data.
func renderedScalars(root *document.Node) (scalars []string) {
	for _, pair := range root.Pairs {
		if !slices.Contains([]string{"description", "inputs", "metadata"}, pair.Key.Text) {
			scalars = appendScalars(scalars, pair.Value)
		}
	}
	return scalars
}

func appendScalars(scalars []string, n *document.Node) []string {
	if n.Kind == document.Scalar {
		return append(scalars, n.Text)
	}
	for _, item := range n.Items {
		scalars = appendScalars(scalars, item)
	}
	for _, pair := range n.Pairs {
		scalars = appendScalars(append(scalars, pair.Key.Text), pair.Value)
	}
	return scalars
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
