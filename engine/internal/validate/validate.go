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

// MaxName is no part of the patterns, since a counted repeat of every letter takes milliseconds to compile.
const MaxName = 100

var itemName = regexp.MustCompile(`^[\pL\pN_]([\pL\pN_.@+ -]*[\pL\pN_.+-])?$`)

// Name is for what admins name: repositories, agents, tokens and the like.
func Name(what, name string) error {
	if itemName.MatchString(name) && utf8.RuneCountInString(name) <= MaxName {
		return nil
	}
	return fault.Field("name", "%q cannot be the name of %s; use up to 100 letters, digits, spaces and _ . @ + -, with a letter or digit first", name, what)
}

const MaxDescription = 1000

func Description(text string) error {
	if len(text) > MaxDescription || strings.ContainsRune(text, 0) {
		return fault.Field("description", "a description is text of up to %d bytes", MaxDescription)
	}
	return nil
}

func annotationValue(field, text string) error {
	if Description(text) != nil {
		return fault.Field(field, "%.100s must be text of up to %d bytes", field, MaxDescription)
	}
	return nil
}

// maxListed bounds labels, collaborators and annotations alike.
const maxListed = 100

func Count(field string, count int) error {
	if count > maxListed {
		return fault.Field(field, "there may be %d %s at most", maxListed, field)
	}
	return nil
}

func NonEmptyLine(field, text string) error {
	if text == "" {
		return fault.Field(field, "%s: a name cannot be empty", field)
	}
	return Line(field, text)
}

func Line(field, text string) error {
	if len(text) > MaxDescription || strings.ContainsFunc(text, unicode.IsControl) {
		return fault.Field(field, "%.100q does not fit in %s; use one line of up to %d bytes", text, field, MaxDescription)
	}
	return nil
}

func Annotations(annotations map[string]string) error {
	err := Count("annotations", len(annotations))
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		if err == nil {
			err = cmp.Or(NonEmptyLine("annotations", name), annotationValue(name, annotations[name]))
		}
	}
	return err
}

// MaxIndexed is about what an entry of a PostgreSQL index holds.
const MaxIndexed = 2000
