package view

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"mvdan.cc/sh/v3/shell"

	"github.com/torq-env/torq/api/wire"
)

var noon = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

func TestUsersTextCannotSteerTheTerminal(t *testing.T) {
	const hostile = "a\x1b[2J\x1b]0;title\x07\r\x9b\u202eb"
	value, _ := json.Marshal(hostile)
	env := wire.Environment{
		Name: hostile, Blueprint: hostile, Owner: hostile, Reason: hostile, Status: wire.EndFailed,
		Inputs: wire.Values{hostile: value}, Outputs: wire.Values{hostile: value},
		Grains: map[string]wire.Grain{hostile: {
			Status: wire.GrainFailed, Reason: hostile, Resources: []string{hostile}, Warnings: []string{hostile},
		}},
	}
	var out strings.Builder
	Details(&out, env, noon)
	Next(&out, "torq", env)
	List(&out, []wire.Environment{env}, noon)
	History(&out, []wire.Event{{Actor: hostile, Grain: hostile, Message: hostile}})
	Plan(&out, hostile, wire.Plan{Text: hostile, Changes: []wire.Change{{Action: "create", Address: hostile}}})
	(&Log{Out: &out, Width: 3}).Write(wire.LogEntry{Grain: hostile, Text: hostile})
	(&Lines{Out: &out}).Show(env, noon)
	for _, sequence := range []string{"[2J", "]0;", "\a", "\r", "\x9b", "\u202e"} {
		if strings.Contains(out.String(), sequence) {
			t.Errorf("%q reached the terminal", sequence)
		}
	}
}

func TestLogJoinsALineThatComesInPieces(t *testing.T) {
	var out strings.Builder
	log := &Log{Out: &out, Width: 2}
	for _, entry := range [][2]string{{"a", "one "}, {"a", "line\nand a "}, {"b", "word"}} {
		log.Write(wire.LogEntry{Grain: entry[0], Stream: "stdout", Text: entry[1]})
	}
	log.Close()
	if got := ansi.Strip(out.String()); got != "a  | one line\na  | and a \nb  | word\n" {
		t.Errorf("got %q", got)
	}
}

func TestAValueShowsMarkupAsTyped(t *testing.T) {
	const value, want = `{"\u003ca\u003e": ["b \u0026 c", "\\u003c", "\u001b", 1.10]}`, `{"<a>":["b & c","\\u003c","\u001b",1.10]}`
	if got := Value([]byte(value)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSuggestedWordsSurviveAShell(t *testing.T) {
	for _, name := range []string{"demo", "my demo", "it's", "$(id)", "a*", `"`, "~"} {
		if words, err := shell.Fields(Quote(name), nil); err != nil || len(words) != 1 || words[0] != name {
			t.Errorf("%q came back as %q, %v", name, words, err)
		}
	}
}

func TestLiveFitsTheTerminalAndKeepsTroubleInSight(t *testing.T) {
	env := wire.Environment{Grains: map[string]wire.Grain{}}
	for i := range 60 {
		env.Grains[fmt.Sprint("grain-", i)] = wire.Grain{Position: i, Status: wire.GrainDeployed}
	}
	env.Grains["last"] = wire.Grain{Position: 60, Status: wire.GrainFailed, Reason: strings.Repeat("long ", 50) + "\nmore"}
	var out strings.Builder
	live := &Live{Out: &out, Terminal: &out, Size: func() (int, int) { return 50, 12 }}
	live.Show(env, noon)

	frame := ansi.Strip(out.String())
	if strings.Count(frame, "\n") != 10 || !strings.Contains(frame, "✗ last") || !strings.Contains(frame, "and 52 more") {
		t.Errorf("drew:\n%s", frame)
	}
	for line := range strings.Lines(frame) {
		if ansi.StringWidth(line) >= 50 {
			t.Errorf("this would wrap: %q", line)
		}
	}
	out.Reset()
	if live.Show(env, noon); out.Len() > 0 {
		t.Errorf("an unchanged frame was drawn again: %q", out.String())
	}
}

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
