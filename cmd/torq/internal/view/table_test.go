package view

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestTablesFitTheTerminal(t *testing.T) {
	list := [][]string{Header("NAME", "STATUS"), {"shop", "active"}, {"a-long-name", "failed"}}
	history := [][]string{Header("EVENT", ""), {"failed", "the cloud refuses to make the-long-name"}}
	values := [][]string{{"size", "s"}, {"command", "ssh -p 22 me@host"}}
	for _, c := range []struct {
		rows  [][]string
		width int
		want  string
	}{
		{list, 0, "NAME         STATUS\nshop         active\na-long-name  failed\n"},
		{list, 19, "NAME         STATUS\nshop         active\na-long-name  failed\n"},
		{[][]string{list[0], list[1], {"longer-name", "failed-x"}}, 20, "NAME    shop\nSTATUS  active\n\nNAME    longer-name\nSTATUS  failed-x\n"},
		{history, 0, "EVENT\nfailed  the cloud refuses to make the-long-name\n"},
		{history, 38, "EVENT\nfailed  the cloud refuses to make\n        the-long-name\n"},
		{history, 22, "EVENT\nfailed\n  the cloud refuses to\n  make the-long-name\n"},
		{values, 20, "size     s\ncommand\n  ssh -p 22 me@host\n"},
		{values, 1, "size\n  s\ncommand\n  ssh -p 22 me@host\n"},
	} {
		var out strings.Builder
		Table(Screen{&out, func() int { return c.width }}, "", c.rows)
		if got := ansi.Strip(out.String()); got != c.want {
			t.Errorf("in %d columns:\n%s\nwant:\n%s", c.width, got, c.want)
		}
	}
}
