package script

import "strings"

// Complete is false of a text that leaves something open, such as an if, a heredoc or its last line.
func Complete(parts []Part) bool {
	var text strings.Builder
	for _, part := range parts {
		if part.Data {
			part.Text = "x"
		}
		text.WriteString(part.Text)
	}
	if text.Len() > maxParsed {
		return false
	}
	_, err := parse(text.String() + "\n")
	return err == nil && !strings.HasSuffix(text.String(), `\`)
}
