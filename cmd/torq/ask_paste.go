package main

import (
	"os"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/huh/v2"

	"github.com/torq-env/torq/blueprint"
)

// lineMark stands for a line end in a field of one line, which would make a space of it, and so spoil a pasted key.
const lineMark = "\u2424"

var markLines = strings.NewReplacer("\r\n", lineMark, "\r", lineMark, "\n", lineMark)

// newForm asks on the terminal. Pass each answer that is text through withLines.
func newForm(fields ...huh.Field) *huh.Form {
	keepLines := tea.WithFilter(func(_ tea.Model, message tea.Msg) tea.Msg {
		if pasted, is := message.(tea.PasteMsg); is {
			return tea.PasteMsg{Content: markLines.Replace(pasted.Content)}
		}
		return message
	})
	return huh.NewForm(huh.NewGroup(fields...)).WithProgramOptions(keepLines).WithOutput(os.Stderr)
}

func withLines(answer string) string {
	return blueprint.TrimLineEnd(strings.ReplaceAll(answer, lineMark, "\n"))
}
