package hook

import (
	"bytes"
	"regexp"

	"github.com/torq-env/torq/grain/textfile"
)

// toUnixText returns a script as UTF-8, with no byte order mark and with Unix line ends, since no
// interpreter reads what Windows editors write. A program, or a script that carries one, stays as it is.
func toUnixText(content []byte) []byte {
	text := textfile.Decode(content)
	if bytes.IndexByte(text, 0) >= 0 {
		return content
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}

// windowsSymptom matches what bash, dash and env say of a script that is not portable.
var windowsSymptom = regexp.MustCompile(`\\r['’]: (command not found|No such file)|unexpected token .*\\r''|\r: (not found|invalid option)|` +
	`\^M: bad interpreter|cannot execute: required file not found|(\x{feff}|\\357\\273\\277).*(not found|No such file)`)

const windowsHint = "a script that it runs may have Windows line ends (CRLF) or a byte order mark; save that script as plain UTF-8 with LF"
