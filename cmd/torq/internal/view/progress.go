package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/torq-env/torq/api/wire"
)

// Progress shows an environment's grains while work goes on.
type Progress interface {
	// Show is called for every change, and often between changes.
	Show(env wire.Environment, now time.Time)
	// Break keeps what was shown on the screen, so that other text may follow it.
	Break()
}

// Lines is progress for a pipe or a file: a plain line for each change.
type Lines struct {
	Out     io.Writer
	printed map[string]string
}

// Show writes the grains that have changed.
func (l *Lines) Show(env wire.Environment, _ time.Time) {
	if env = withUnits(env); l.printed == nil {
		l.printed = map[string]string{}
	}
	for _, name := range GrainNames(env) {
		g := env.Grains[name]
		line := Plain(name + ": " + string(g.Status))
		if words := detail(g); words != "" {
			line += " (" + words + ")"
		}
		// These last only a moment, until the first step.
		passing := g.Status == wire.GrainRunning && detail(g) == "" || g.Reason == "ready"
		if line != l.printed[name] && !passing {
			l.printed[name] = line
			fmt.Fprintln(l.Out, line)
		}
	}
}

func (*Lines) Break() {}

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Live is progress for a terminal: a line for each grain, drawn again in place.
type Live struct {
	// Out takes styled text, and Terminal is the same stream with nothing filtered.
	Out, Terminal io.Writer
	Size          func() (width, height int)

	drawn  string
	clocks map[string]*clock
}

// clock adds up the time for which a grain was seen at work.
type clock struct {
	total time.Duration
	last  time.Time
}

func (l *Live) Show(env wire.Environment, now time.Time) {
	env = withUnits(env)
	width, height := l.Size()
	names, hidden := fit(env, height-2)
	var rows [][]string
	for _, name := range names {
		g := env.Grains[name]
		rows = append(rows, []string{styleOf(g.Status).Render(symbol(g, now)) + " " + Plain(name), styled(g.Status), faint.Render(l.elapsed(name, g, now)), detail(g)})
	}
	var table, frame strings.Builder
	Table(&table, "  ", rows)
	if hidden > 0 {
		fmt.Fprintf(&table, "    and %d more\n", hidden)
	}
	for line := range strings.Lines(table.String()) {
		// A line that wrapped would throw off the count of those to go back over.
		frame.WriteString(ansi.Truncate(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", " "), width-1, "…") + "\n")
	}
	if frame.String() == l.drawn {
		return
	}
	if l.drawn != "" {
		fmt.Fprint(l.Terminal, "\r"+ansi.CursorUp(strings.Count(l.drawn, "\n"))+ansi.EraseScreenBelow)
	}
	l.drawn = frame.String()
	fmt.Fprint(l.Out, l.drawn)
}

// Break makes the next drawing a new one.
func (l *Live) Break() { l.drawn = "" }

// fit chooses the grains to draw in so many lines: those that need watching come first.
func fit(env wire.Environment, lines int) (names []string, hidden int) {
	names = GrainNames(env)
	if lines = max(lines, 2); len(names) <= lines {
		return names, 0
	}
	rank := func(name string) int {
		return slices.Index([]wire.GrainStatus{wire.GrainQueued, wire.GrainPending, wire.GrainDeployed, wire.GrainDestroyed, wire.GrainSkipped}, env.Grains[name].Status)
	}
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	return names[:lines-1], len(names) - (lines - 1)
}

func isRunning(g wire.Grain) bool {
	return g.Status == wire.GrainRunning || g.Status == wire.GrainDestroying
}

func (l *Live) elapsed(name string, g wire.Grain, now time.Time) string {
	if l.clocks == nil {
		l.clocks = map[string]*clock{}
	}
	if l.clocks[name] == nil {
		l.clocks[name] = &clock{}
	}
	c := l.clocks[name]
	if !c.last.IsZero() {
		c.total += now.Sub(c.last)
	}
	if c.last = now; !isRunning(g) {
		c.last = time.Time{}
	}
	if c.total == 0 {
		return ""
	}
	return Duration(c.total)
}

func symbol(g wire.Grain, now time.Time) string {
	switch {
	case isRunning(g):
		return string(spinner[now.UnixMilli()/100%int64(len(spinner))])
	case g.Status == wire.GrainDeployed || g.Status == wire.GrainDestroyed:
		return "✓"
	case g.Status == wire.GrainFailed || g.Status == wire.GrainLost:
		return "✗"
	case g.Status == wire.GrainAwaitingApproval:
		return "?"
	}
	return "·"
}
