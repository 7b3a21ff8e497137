package logtext

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPaint(t *testing.T) {
	for text, want := range map[string][]Span{
		"a\x1b[1;31mb\x1b[22mc\x1b[md\n":             {{"", "a"}, {"ansi-red ansi-bold", "b"}, {"ansi-red", "c"}, {"", "d\n"}},
		"\x1b[38;5;46ma\x1b[38;2;0;0;200;4mb":        {{"ansi-green", "a"}, {"ansi-blue ansi-underline", "b"}},
		"\x1b[48;5;31ma\x1b[38mb":                    {{"", "ab"}},
		"\x1b]8;;http://x\x1b\\a\x1b[2J\x07\u202eb":  {{"", "ab"}},
		"\x1b]0;never ends\nnext\n":                  {{"", "\nnext\n"}},
		"\x1b]8;;file:Über\aa\x1b[;38;5;244mb":       {{"", "a"}, {"ansi-grey", "b"}},
		"10%\r50%\r100%\r\n":                         {{"", "100%\n"}},
		"  + size = 3\n  - an item\nError: no way\n": {{"ansi-green", "  + size = 3\n"}, {"", "  - an item\n"}, {"ansi-red ansi-bold", "Error: no way\n"}},
	} {
		if diff := cmp.Diff(want, new(Painter).Paint(text)); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestAColourLastsIntoTheNextText(t *testing.T) {
	var p Painter
	p.Paint("\x1b[32ma\n")
	if got := p.Paint("b\n")[0].Class; got != "ansi-green" {
		t.Errorf("got %q", got)
	}
}

func FuzzNothingButTextAndOwnClasses(f *testing.F) {
	f.Add("a\x1b[1;38;5;200mb\x1b]8;;x\x07\r\n\x1b[38;2;1;2;3m\u009b")
	own := regexp.MustCompile(`^(ansi-[a-z]+ ?)*$`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, span := range append(new(Painter).Paint(text), Span{Text: Plain(text)}) {
			if !own.MatchString(span.Class) || strings.ContainsAny(span.Text, "\x1b\r\x00\u009b") {
				t.Errorf("%q", span)
			}
		}
	})
}
