package document

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const maxLines = 1_000_000

// Decode returns UTF-8 or UTF-16 source as UTF-8, with no byte order mark and with LF line ends.
func Decode(source []byte) (string, error) {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(source, []byte{0xFF, 0xFE}), len(source) > 1 && source[0] != 0 && source[1] == 0:
		order = binary.LittleEndian
	case bytes.HasPrefix(source, []byte{0xFE, 0xFF}), len(source) > 1 && source[0] == 0 && source[1] != 0:
		order = binary.BigEndian
	}
	text := string(source)
	if order != nil {
		if len(source)%2 != 0 {
			return "", errors.New("the file looks like UTF-16 but ends in half a character; save it as UTF-8")
		}
		units := make([]uint16, len(source)/2)
		for i := range units {
			units[i] = order.Uint16(source[2*i:])
		}
		text = string(utf16.Decode(units))
	}
	text = strings.TrimPrefix(text, "\uFEFF")
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	lines := 0
	for _, lineBreak := range lineBreaks {
		lines += strings.Count(text, string(lineBreak))
	}
	if lines > maxLines {
		return "", errors.New("the file is longer than the limit of 1,000,000 lines")
	}
	return text, nil
}

// badCharacter finds what yaml.v3 would refuse without saying where.
func (d *Document) badCharacter() (Problem, bool) {
	for i, r := range d.text {
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(d.text[i:], "\uFFFD"):
			return Problem{d.place(i), "the file is not valid UTF-8 here; save it as UTF-8"}, true
		case unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\u0085':
			return Problem{d.place(i), fmt.Sprintf("the control character %U is not allowed in YAML", r)}, true
		}
	}
	return Problem{}, false
}
