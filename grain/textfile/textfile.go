// Package textfile turns the bytes of a file that a person saved into UTF-8.
package textfile

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode drops a byte order mark, and converts what follows a UTF-16 mark to UTF-8. Content with no mark is
// returned as it is, so the result need not be valid UTF-8.
func Decode(content []byte) []byte {
	// The decoder does not fail: it writes U+FFFD for broken UTF-16.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return text
}
