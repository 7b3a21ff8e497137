package mask

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// escape also matches a sequence that is cut short. None reaches past its line.
	escape = regexp.MustCompile(`^\x1b(?:\[[0-?]*[ -/]*[@-~]?|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)`)
	colour = regexp.MustCompile(`^\x1b\[[0-9;]*m`)
)

// shown is a text as its reader sees it: without escape sequences and control characters, which
// may stand in the middle of a secret.
type shown struct {
	text string
	// at has the offset in the original of each byte of text.
	at []int
}

// shownOf is empty for a text that is shown as it is.
func shownOf(text string) shown {
	if !strings.ContainsFunc(text, isUnseen) {
		return shown{}
	}
	kept, at := make([]byte, 0, len(text)), make([]int, 0, len(text))
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == '\x1b' {
			size = len(escape.FindString(text[i:]))
		} else if !isUnseen(r) {
			for j := i; j < i+size; j++ {
				kept, at = append(kept, text[j]), append(at, j)
			}
		}
		i += size
	}
	return shown{string(kept), at}
}

func isUnseen(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\n' && r != '\t' || r == 0x7f
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}
