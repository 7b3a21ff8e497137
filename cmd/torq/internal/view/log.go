package view

import (
	"fmt"
	"io"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/torq-env/torq/api/wire"
)

// Log writes an environment's log, entry by entry.
type Log struct {
	Out io.Writer
	// Width, if set, has each line begin with its grain's name, padded to that.
	Width int
	// unfinished is the source whose line has no end yet: a long line comes in several entries.
	unfinished logSource
	// margins are the styled names, by grain. Styling one for every line would take most of the time.
	margins map[string]string
}

type logSource struct{ grain, stream string }

func (l *Log) Write(entry wire.LogEntry) {
	source := logSource{entry.Grain, entry.Stream}
	if l.unfinished != source {
		l.Close()
	}
	if l.Width > 0 && l.margins[entry.Grain] == "" {
		if l.margins == nil {
			l.margins = map[string]string{}
		}
		l.margins[entry.Grain] = faint.Render(fmt.Sprintf("%-*s |", l.Width, Plain(entry.Grain))) + " "
	}
	var text strings.Builder
	for line := range strings.Lines(Plain(entry.Text)) {
		if l.Width > 0 && l.unfinished != source {
			text.WriteString(l.margins[entry.Grain])
		}
		switch words := strings.TrimSuffix(line, "\n"); {
		case entry.Stream == "note":
			line = cyan.Render("==> "+words) + "\n"
		case entry.Stream == "stderr" && words != "":
			line = red.TabWidth(lipgloss.NoTabConversion).Render(words) + line[len(words):]
		}
		text.WriteString(line)
		if l.unfinished = (logSource{}); !strings.HasSuffix(line, "\n") {
			l.unfinished = source
		}
	}
	fmt.Fprint(l.Out, text.String())
}

// Close ends an unfinished line.
func (l *Log) Close() {
	if l.unfinished != (logSource{}) {
		l.unfinished = logSource{}
		fmt.Fprintln(l.Out)
	}
}
