package mask

import (
	"strings"
	"unicode/utf8"

	"github.com/torq-env/torq/grain/ansitext"
)

// visible is a text without its escape sequences and control characters, which may interrupt a secret.
type visible struct {
	text string
	// at has the offset in the original of each byte of text.
	at []int
}

// visibleOf returns the zero value if nothing in text is invisible.
func visibleOf(text string) visible {
	if !strings.ContainsFunc(text, ansitext.IsInvisible) {
		return visible{}
	}
	kept, at, offset := make([]byte, 0, len(text)), make([]int, 0, len(text)), 0
	for plain, sequence := range ansitext.Split(text) {
		for len(plain) > 0 {
			r, size := utf8.DecodeRuneInString(plain)
			if !ansitext.IsInvisible(r) {
				for i := range size {
					kept, at = append(kept, plain[i]), append(at, offset+i)
				}
			}
			plain, offset = plain[size:], offset+size
		}
		offset += len(sequence)
	}
	return visible{string(kept), at}
}
