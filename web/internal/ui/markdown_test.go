package ui_test

import (
	"strings"
	"testing"

	"github.com/torq-env/torq/web/internal/ui"
)

func TestMarkdownLinks(t *testing.T) {
	for source, want := range map[string]string{
		"[![build](https://ci.test/b.svg)](https://ci.test)": `<a href="https://ci.test">build</a>`,
		"![chart](https://docs.test/c.png)":                  `<a href="https://docs.test/c.png">chart</a>`,
		"[a](java&#115;cript:x) [b](//docs.test) [c](/end)":  "a b c",
		"<data:text/html,a&b>":                               "data:text/html,a&amp;b",
	} {
		var got strings.Builder
		if err := ui.Markdown(source).Render(t.Context(), &got); err != nil || !strings.Contains(got.String(), "<p>"+want+"</p>") {
			t.Errorf("%s: got %s, %v; want %s", source, got.String(), err, want)
		}
	}
}
