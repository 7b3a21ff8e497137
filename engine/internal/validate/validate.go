// Package validate checks the names and short texts that people give to things.
package validate

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/torq-env/torq/engine/fault"
)

const (
	// MaxName bounds a name, in characters. It is not in the patterns, where a counted repeat is slow to compile.
	MaxName = 100
	// MaxDescription bounds a description or a line, in bytes.
	MaxDescription = 1000
	// MaxIndexed bounds a text that PostgreSQL has to index, in bytes.
	MaxIndexed = 2000
	// maxListed bounds the number of labels, collaborators or annotations.
	maxListed = 100
)

var itemName = regexp.MustCompile(`^[\pL\pN_]([\pL\pN_.@+ -]*[\pL\pN_.+-])?$`)

// Name checks the name of a repository, an agent, a token or the like.
func Name(what, name string) error {
	if itemName.MatchString(name) && utf8.RuneCountInString(name) <= MaxName {
		return nil
	}
	return fault.Field("name", "%q cannot be the name of %s; use up to 100 letters, digits, spaces and _ . @ + -, with a letter or digit first",
		name, what)
}

func Description(text string) error {
	if len(text) > MaxDescription || strings.ContainsRune(text, 0) {
		return fault.Field("description", "a description is text of up to %d bytes", MaxDescription)
	}
	return nil
}

// Count checks the length of a list.
func Count(field string, count int) error {
	if count > maxListed {
		return fault.Field(field, "there may be %d %s at most", maxListed, field)
	}
	return nil
}

// NonEmptyLine is Line for a text that is required.
func NonEmptyLine(field, text string) error {
	if text == "" {
		return fault.Field(field, "%s: a name cannot be empty", field)
	}
	return Line(field, text)
}

// Line checks a text that must fit on one line.
func Line(field, text string) error {
	if len(text) > MaxDescription || strings.ContainsFunc(text, unicode.IsControl) {
		return fault.Field(field, "%.100q does not fit in %s; use one line of up to %d bytes", text, field, MaxDescription)
	}
	return nil
}

// Annotations checks the number of annotations, their names and their values.
func Annotations(annotations map[string]string) error {
	err := Count("annotations", len(annotations))
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		err = cmp.Or(err, NonEmptyLine("annotations", name))
		if err == nil && Description(annotations[name]) != nil {
			return fault.Field(name, "%.100s must be text of up to %d bytes", name, MaxDescription)
		}
	}
	return err
}
