package mask_test

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/torq-env/torq/grain/mask"
)

func setOf(secrets ...string) *mask.Set {
	var s mask.Set
	s.Add(secrets...)
	return &s
}

func TestHide(t *testing.T) {
	const awkward = `p<a>"s s/${x}%{y}&é`
	tests := []struct {
		name       string
		secrets    []string
		text, want string
	}{
		{"no secrets", nil, "plain", "plain"},
		{"every occurrence", []string{"hunter2"}, "hunter2 and hunter2.", "*** and ***."},
		{"overlapping", []string{"abcdef", "defghi"}, "<abcdefghi>", "<***>"},
		{"overlapping itself", []string{"abab"}, "<ababab>", "<***>"},
		{"one inside another", []string{"token", "token-and-more"}, "token-and-more token-and", "*** ***-and"},
		{"too short", []string{"abc", "", "      "}, "abc YWJj       x", "abc YWJj       x"},
		{"only punctuation", []string{"!@#$%"}, "is !@#$%", "is ***"},
		{"last newline stays", []string{"hunter2\n"}, "hunter2\nnext", "***\nnext"},
		{"JSON", []string{awkward}, `"p<a>\"s s/${x}%{y}&é"`, `"***"`},
		{"JSON for HTML", []string{awkward}, `"p\u003ca\u003e\"s s/${x}%{y}\u0026é"`, `"***"`},
		{"Terraform", []string{awkward}, `x = "p<a>\"s s/$${x}%%{y}&é"`, `x = "***"`},
		{"query", []string{awkward}, "?k=" + url.QueryEscape(awkward), "?k=***"},
		{"path", []string{awkward}, "/" + url.PathEscape(awkward), "/***"},
		{"password in a URL", []string{awkward}, url.UserPassword("me", awkward).String(), "me:***"},
		{"base64", []string{"hunter2"}, "aHVudGVyMg==", "***"},
		{
			"line by line", []string{"first line\r\n  ----\r\n  ab\r\n  last line"},
			"+ first line\n+ ----\n+ ab\n+ last line\n", "+ ***\n+ ----\n+ ab\n+ ***\n",
		},
		{"broken at a space", []string{"correct horse battery"}, "is correct horse\nbattery, a horse", "is ***, a horse"},
		{"lines joined", []string{"ab\ncd"}, "ab cd", "***"},
		{"coloured by grep", []string{"hunter2"}, "k=\x1b[01;31m\x1b[Khun\x1b[m\x1b[Kter2\n", "k=\x1b[01;31m\x1b[K***\x1b[m\n"},
		{"coloured by tput", []string{"hunter2"}, "hu\x1b[1mnt\x1b(B\x1b[mer2!", "***\x1b[1m\x1b[m!"},
		{"partly a link", []string{"hunter2"}, "hun\x1b]8;;file:x\x1b\\ter2", "***"},
		{"a link with 0x9c in a letter", []string{"hunter2"}, "hun\x1b]8;;file:Über\ater2", "***"},
		{"a string ended by BEL", []string{"hunter2"}, "hun\x1b_x\ater2", "***"},
		{"after a sequence with no end", []string{"hunter2"}, "\x1b]0;x\nhun\x1b[1mter2", "\x1b]0;x\n***\x1b[1m"},
		{"control characters inside", []string{"hunter2"}, "<h\x00un\u202ete\ar2>", "<***>"},
		{"broken by CR LF", []string{"correct horse"}, "correct\r\nhorse\r\n", "***\r\n"},
		{"inside an escape sequence", []string{"hunter2"}, "\x1b]0;hunter2\a", "\x1b]0;***\a"},
		{"colours and no secret", []string{"hunter2"}, "hun\x1b[31mted\x1b[0m", "hun\x1b[31mted\x1b[0m"},
		{"short lines together", []string{"ab\ncd"}, "ab\ncd ab", "*** ab"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := setOf(tt.secrets...).Hide(tt.text); got != tt.want {
				t.Errorf("Hide(%q) = %q, want %q", tt.text, got, tt.want)
			}
		})
	}
}

func TestHideBase64AtEveryAlignment(t *testing.T) {
	const secret = "to?ken>>>???~~~value"
	s := setOf(secret)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, before := range []string{"", "u", "u:", "us:"} {
			for _, after := range []string{"", "\n", "@host"} {
				got := s.Hide(encoding.EncodeToString([]byte(before + secret + after)))
				// Only characters that hold bits of the neighbours, and padding, may remain.
				allowed := (len(before)*8+5)/6 + (len(after)*8+5)/6 + 3 + len(mask.Hidden)
				if !strings.Contains(got, mask.Hidden) || len(got) > allowed {
					t.Errorf("between %q and %q: got %q", before, after, got)
				}
			}
		}
	}
}

func TestHideWrappedBase64(t *testing.T) {
	secret := strings.Repeat("a key of some length/", 7)
	for _, width := range []int{64, 76} {
		for _, after := range []string{"", "\n"} {
			text := base64.StdEncoding.EncodeToString([]byte(secret + after))
			for line := range slices.Chunk([]byte(text), width) {
				if got := setOf(secret).Hide("| " + string(line)); strings.TrimSuffix(got, "Cg==") != "| ***" {
					t.Errorf("at width %d: got %q", width, got)
				}
			}
		}
	}
}

func TestHideLongSecrets(t *testing.T) {
	var varied strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&varied, "é%d", i)
	}
	for _, secret := range []string{varied.String(), strings.Repeat("x", 300_000)} {
		if got := setOf(secret).Hide("<" + secret + ">"); got != "<***>" {
			t.Errorf("got %.80q", got)
		}
	}
}

func TestHideAgreesWithAPlainSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{4,8}`), 1, 6).Draw(t, "secrets")
		text := rapid.StringMatching(`[ab]{20,60}`).Draw(t, "text")
		covered := make([]bool, len(text))
		for _, secret := range secrets {
			for i := range len(text) {
				if strings.HasPrefix(text[i:], secret) {
					for j := range len(secret) {
						covered[i+j] = true
					}
				}
			}
		}
		var want strings.Builder
		for i, hidden := range covered {
			if !hidden {
				want.WriteByte(text[i])
			} else if i == 0 || !covered[i-1] {
				want.WriteString(mask.Hidden)
			}
		}
		if got := setOf(secrets...).Hide(text); got != want.String() {
			t.Fatalf("got %q, want %q", got, want.String())
		}
	})
}
