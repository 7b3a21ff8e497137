package engine

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxItemName is no part of the patterns, since a counted repeat of every letter takes milliseconds to compile.
const maxItemName = 100

var itemName = regexp.MustCompile(`^[\pL\pN_]([\pL\pN_.@+ -]*[\pL\pN_.+-])?$`)

// checkItemName is for what admins name: repositories, agents, tokens and the like.
func checkItemName(what, name string) error {
	if itemName.MatchString(name) && utf8.RuneCountInString(name) <= maxItemName {
		return nil
	}
	return badField("name", "%q cannot be the name of %s; use up to 100 letters, digits, spaces and _ . @ + -, with a letter or digit first", name, what)
}

const maxDescription = 1000

func checkDescription(text string) error {
	if len(text) > maxDescription || strings.ContainsRune(text, 0) {
		return badField("description", "a description is text of up to %d bytes", maxDescription)
	}
	return nil
}

func checkDescriptionOf(field, text string) error {
	if checkDescription(text) != nil {
		return badField(field, "%.100s must be text of up to %d bytes", field, maxDescription)
	}
	return nil
}

// maxListed bounds labels, collaborators and annotations alike.
const maxListed = 100

func checkCount(field string, count int) error {
	if count > maxListed {
		return badField(field, "there may be %d %s at most", maxListed, field)
	}
	return nil
}

func checkWord(field, text string) error {
	if text == "" {
		return badField(field, "%s: a name cannot be empty", field)
	}
	return checkLine(field, text)
}

func checkLine(field, text string) error {
	if len(text) > maxDescription || strings.ContainsFunc(text, unicode.IsControl) {
		return badField(field, "%.100q does not fit in %s; use one line of up to %d bytes", text, field, maxDescription)
	}
	return nil
}

// annotate returns the annotations with some replaced. An empty value removes one.
func annotate(old, changes map[string]string, noted *differences) (map[string]string, error) {
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		noted.note(name, old[name], changes[name])
	}
	annotations := merged(old, changes)
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	return annotations, checkAnnotations(annotations)
}

func checkAnnotations(annotations map[string]string) error {
	err := checkCount("annotations", len(annotations))
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		if err == nil {
			err = cmp.Or(checkWord("annotations", name), checkDescriptionOf(name, annotations[name]))
		}
	}
	return err
}
