package hook

import (
	"fmt"
	"slices"
	"strings"
)

// Quote makes text one word of a shell script.
func Quote(text string) string { return "'" + escapeQuotes(text) + "'" }

func escapeQuotes(text string) string { return strings.ReplaceAll(text, "'", `'\''`) }

// Traced lists the other ways in which bash may spell text under set -x.
func Traced(text string) []string {
	forms := []string{escapeQuotes(text), escapeControls(text, false), escapeControls(text, true)}
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return form == text })
}

// escapeControls spells text as between $' and '. Outside a UTF-8 locale, only ASCII is printable.
func escapeControls(text string, onlyASCII bool) string {
	const special, letters = "\a\b\x1b\f\n\r\t\v\\'", `abEfnrtv\'`
	var escaped strings.Builder
	for _, c := range []byte(text) {
		if i := strings.IndexByte(special, c); i >= 0 {
			escaped.Write([]byte{'\\', letters[i]})
		} else if c < ' ' || c == 0x7f || c > 0x7f && onlyASCII {
			fmt.Fprintf(&escaped, `\%03o`, c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}
