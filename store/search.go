package store

import (
	"strings"
	"unicode"
)

// maxSearch is how many characters of a search count.
const maxSearch = 100

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// containing spells the condition that an expression holds a text, in any case, and gives its arguments.
// LOWER knows only ASCII in both databases, so each other letter of the text is lowered by itself.
func containing(expression, text string) (condition string, args []string) {
	letters := []rune(strings.ToLower(text))
	letters = letters[:min(len(letters), maxSearch)]
	lowered, seen := `LOWER(`+expression+`)`, map[rune]bool{}
	for _, letter := range letters {
		for other := unicode.SimpleFold(letter); letter > unicode.MaxASCII && other != letter && !seen[other]; other = unicode.SimpleFold(other) {
			lowered, args, seen[letter] = `REPLACE(`+lowered+`, ?, ?)`, append(args, string(other), string(letter)), true
			seen[other] = true
		}
	}
	return lowered + ` LIKE ? ESCAPE '\'`, append(args, "%"+likeEscapes.Replace(string(letters))+"%")
}
