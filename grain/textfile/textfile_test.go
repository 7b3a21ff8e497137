package textfile_test

import (
	"testing"

	"github.com/torq-env/torq/grain/textfile"
)

func TestDecode(t *testing.T) {
	for content, want := range map[string]string{
		"":                      "",
		"a":                     "a",
		"\ufeffé\r\n":           "é\r\n",
		"\xff\xfea\x00\xe9\x00": "aé",
		"\xfe\xff\x00a\x00\xe9": "aé",
		"\xff\xfea\x00b":        "a\ufffd",
		"a\x00b\x00":            "a\x00b\x00",
		"\xe9t\xe9":             "\xe9t\xe9",
	} {
		if got := string(textfile.Decode([]byte(content))); got != want {
			t.Errorf("Decode(%q) = %q, want %q", content, got, want)
		}
	}
}
