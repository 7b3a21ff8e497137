package document

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/torq-env/torq/grain/textfile"
)

const maxLines = 1_000_000

// Decode returns source as UTF-8, with no byte order mark and with LF line ends, and a problem if it is not text.
func Decode(source []byte) (string, *Problem) {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(textfile.Decode(source)))
	lines := 0
	for _, lineBreak := range lineBreaks {
		lines += strings.Count(text, string(lineBreak))
	}
	if lines > maxLines {
		return "", &Problem{Place{1, 1}, "the file is longer than the limit of 1,000,000 lines"}
	}
	if strings.HasSuffix(text, "\uFFFD") && !bytes.HasSuffix(source, []byte("\uFFFD")) {
		return "", &Problem{Place{1, 1}, "the file looks like UTF-16 but ends in half a character; save it as UTF-8"}
	}
	for i, r := range text {
		if r == 0 {
			const message = "the file has a NUL byte here, so it is not text, or is UTF-16 with no byte order mark; save it as UTF-8"
			return "", &Problem{index(text).place(i), message}
		}
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			return text, &Problem{index(text).place(i), "the file is not valid UTF-8 here; save it as UTF-8"}
		}
	}
	return text, nil
}

// controlCharacter finds what yaml.v3 would refuse without saying where.
func (d *Document) controlCharacter() *Problem {
	for i, r := range d.text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\u0085' {
			return &Problem{d.place(i), fmt.Sprintf("the control character %U is not allowed in YAML", r)}
		}
	}
	return nil
}
