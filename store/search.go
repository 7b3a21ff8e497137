package store

import (
	"strings"
	"unicode"
)

// maxSearch is how many characters of a search count.
const maxSearch = 100

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// likeCondition returns the SQL condition that expression contains text, ignoring case, and its arguments. LOWER
// handles only ASCII in both databases, so each other letter of text gets its own REPLACE.
func likeCondition(expression, text string) (condition string, args []string) {
	letters := []rune(strings.ToLower(text))
	letters = letters[:min(len(letters), maxSearch)]
	lowered, seen := `LOWER(`+expression+`)`, map[rune]bool{}
	for _, letter := range letters {
		if letter <= unicode.MaxASCII {
			continue
		}
		for other := unicode.SimpleFold(letter); other != letter && !seen[other]; other = unicode.SimpleFold(other) {
			lowered, args = `REPLACE(`+lowered+`, ?, ?)`, append(args, string(other), string(letter))
			seen[letter], seen[other] = true, true
		}
	}
	return lowered + ` LIKE ? ESCAPE '\'`, append(args, "%"+likeEscapes.Replace(string(letters))+"%")
}
