package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/torq-env/torq/api/wire"
)

// LogEntry writes a piece of a log. With a width, each line begins with its grain's name, padded to that.
func LogEntry(w io.Writer, entry wire.LogEntry, width int) {
	prefix := ""
	if width > 0 {
		prefix = faint.Render(fmt.Sprintf("%-*s |", width, Plain(entry.Grain))) + " "
	}
	var text strings.Builder
	for line := range strings.Lines(Plain(entry.Text)) {
		if line = strings.TrimSuffix(line, "\n"); entry.Stream == "note" {
			line = cyan.Render("==> " + line)
		}
		text.WriteString(prefix + line + "\n")
	}
	fmt.Fprint(w, text.String())
}
