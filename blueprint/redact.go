package blueprint

import "github.com/torq-env/torq/blueprint/internal/document"

var valueKeys = inputSection.with("default", "allowed-values")

// RedactSensitive returns a blueprint's text with *** for the default and the allowed values of each sensitive input,
// however they are written. mask hides the same values where the text repeats them. Lines keep their numbers.
// If the text is not YAML, its sensitive inputs cannot be found, and only mask applies.
func RedactSensitive(text string, mask func(string) string) string {
	doc, _ := document.Read([]byte(text))
	if doc.Root == nil {
		return mask(text)
	}
	secret := map[document.Place]bool{}
	var walk func(n *document.Node, inSecret bool)
	walk = func(n *document.Node, inSecret bool) {
		if inSecret && n.Text != "" {
			secret[n.Place] = true
		}
		for _, item := range n.Items {
			walk(item, inSecret)
		}
		// Any map may be an input, through an alias or a merge key.
		sensitive := looksSensitive(n)
		for _, pair := range n.Pairs {
			walk(pair.Key, inSecret)
			walk(pair.Value, inSecret || sensitive && valueKeys.nearest(pair.Key.Text) != nil)
		}
	}
	walk(doc.Root, false)
	return mask(doc.Redact(func(at document.Place, scalar string, verbatim bool) bool {
		return secret[at] || !verbatim && mask(scalar) != scalar
	}))
}
