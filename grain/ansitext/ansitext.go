// Package ansitext finds what a reader of a tool's output does not see: escape sequences and control characters.
//
// Masking and the web pages share it, and must. If a page dropped something that masking did not look through, a secret
// that it interrupts would be shown whole.
package ansitext

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// forDecoder changes three bytes in the copy that is decoded. A newline aborts a sequence, so that an unfinished one
// cannot swallow the lines after it. BEL ends every kind of string sequence, as on some terminals. And 0x9c does not
// end one, since it occurs inside UTF-8 characters.
var forDecoder = strings.NewReplacer("\n", "\x18", "\a", "\x9c", "\x9c", "\x80")

// Split yields each stretch of text together with the escape sequence that follows it. Either may be empty, and a
// sequence may be cut short.
func Split(text string) iter.Seq2[string, string] {
	return func(yield func(plain, sequence string) bool) {
		rest, decodable := text, ""
		for {
			start := strings.IndexByte(rest, ansi.ESC)
			if start < 0 {
				yield(rest, "")
				return
			}
			if decodable == "" {
				decodable = forDecoder.Replace(text)
			}
			_, _, length, _ := ansi.DecodeSequence(decodable[len(text)-len(rest)+start:], ansi.NormalState, nil)
			if !yield(rest[:start], rest[start:start+length]) {
				return
			}
			rest = rest[start+length:]
		}
	}
}

// IsStyle reports whether a sequence selects a colour or another style of text.
func IsStyle(sequence string) bool {
	parameters, ok := strings.CutPrefix(sequence, "\x1b[")
	return ok && strings.TrimLeft(parameters, "0123456789;") == "m"
}

// IsInvisible reports whether r is a control character, other than a newline or a tab, or sets the direction of text.
func IsInvisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\n' && r != '\t' || r == ansi.DEL
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}
