package template

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// A name that Go's lexer would refuse travels through the parser as this letter and its bytes in hex.
const nameMark = "ǂ"

var (
	encodedName = regexp.MustCompile(nameMark + `[0-9a-f]*`)
	// Strings and numbers are matched so that the dots inside them are left alone.
	token = regexp.MustCompile(stringText + `|'(?:[^'\\]|\\.)'` +
		`|(?:^|[\s(|=])[-+]?\d*\.?\d[\w.]*` +
		`|\.?\[\s*(?:` + stringText + `|'[^']*')\s*\]` +
		`|\.[\pL\p{Nd}_][\pL\p{Nd}_-]*`)
)

func isWordCharacter(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func encodeNames(action string) string {
	return token.ReplaceAllStringFunc(action, func(text string) string {
		name, dotted := strings.CutPrefix(text, ".")
		switch {
		case strings.HasPrefix(name, "["):
			quoted := strings.TrimSpace(name[1 : len(name)-1])
			var err error
			if quoted[0] == '\'' {
				name = quoted[1 : len(quoted)-1]
			} else if name, err = strconv.Unquote(quoted); err != nil {
				return text
			}
		case !dotted:
			return text
		case !strings.ContainsAny(name, "-"+nameMark) && (name[0] < '0' || name[0] > '9'):
			return text
		}
		return "." + nameMark + hex.EncodeToString([]byte(name))
	})
}

func decodeName(name string) string {
	if digits, ok := strings.CutPrefix(name, nameMark); ok {
		if decoded, err := hex.DecodeString(digits); err == nil {
			return string(decoded)
		}
	}
	return name
}

func decodeNames(message string) string { return encodedName.ReplaceAllStringFunc(message, decodeName) }
