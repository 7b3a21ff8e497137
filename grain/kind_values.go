package grain

import (
	"fmt"
	"strings"
)

// A kind's own keys lie flat in a spec's Values and Paths. What is inside a key follows its name after a dot, as in
// template-storage.region, values-files.0 and on-destroy.inputs.size.

// AddressKey holds a source that the kind's driver fetches itself. The spec then has no Source.
const AddressKey = "source"

// Text returns the text of one of the kind's keys, or "" if that is not set.
func (s Spec) Text(key string) string { return s.Values[key].Text() }

// Parameter returns the text of a space's parameter that one of the kind's keys names, or "" if that is not set.
func (s Spec) Parameter(name string) string { return s.Text(ParameterKey(name)) }

// ParameterKey is the name under which such a parameter is stored.
func ParameterKey(name string) string { return "params:" + name }

// Words returns a key that holds arguments.
func (s Spec) Words(key string) (words []string) {
	for _, word := range numbered(s.Values, key) {
		words = append(words, word.Text())
	}
	return words
}

// WordParts returns each word of a key that holds arguments, in parts. A part that was rendered is Verbatim, unless it is
// raw. The others are the blueprint's own text, and only that may be taken for syntax.
func (s Spec) WordParts(key string) (words [][]Value) {
	for i, word := range numbered(s.Values, key) {
		parts := numbered(s.Values, ItemKey(key, i)+partsSuffix)
		if parts == nil {
			parts = []Value{word}
		}
		words = append(words, parts)
	}
	return words
}

// PathList returns a key that holds a list of sources.
func (s Spec) PathList(key string) []Source { return numbered(s.Paths, key) }

// Pairs returns a key that holds values by their names.
func (s Spec) Pairs(key string) map[string]Value {
	pairs := map[string]Value{}
	for flat, value := range s.Values {
		if name, ok := strings.CutPrefix(flat, key+"."); ok && !strings.Contains(name, secretSuffix+".") {
			pairs[name] = value
		}
	}
	return pairs
}

// ItemKey is the name under which an item of a list is stored.
func ItemKey(key string, index int) string { return fmt.Sprintf("%s.%d", key, index) }

// SecretPartKey is the name under which a sensitive part of a key's value is stored again. Only those parts are masked,
// so that one password in an inventory does not hide its addresses and users.
func SecretPartKey(key string, index int) string { return ItemKey(key+secretSuffix, index) }

const secretSuffix = ":secret"

// InputsKey comes before an input's name in a SecretPartKey.
const InputsKey = "inputs"

// ReadsInputs reports whether a key's value is made from the blueprint's inputs, and so may be a launcher's choice.
func (s Spec) ReadsInputs(key string) bool { return s.Text(InputsMarkKey(key)) != "" }

// InputsMarkKey is the name under which that is stored.
func InputsMarkKey(key string) string { return key + ":from-inputs" }

const partsSuffix = ":part"

// WordPartKey is the name under which a part of the word with this key is stored.
func WordPartKey(key string, index int) string { return ItemKey(key+partsSuffix, index) }

func numbered[T any](flat map[string]T, key string) (items []T) {
	for {
		item, ok := flat[ItemKey(key, len(items))]
		if !ok {
			return items
		}
		items = append(items, item)
	}
}
