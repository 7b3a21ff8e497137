package ui

import (
	"regexp"
	"strings"
)

// phrase has a group for each of the phrases. It first matches quoted text, so that users' text in a message is
// skipped.
var phrase = func() *regexp.Regexp {
	pattern := `"(?:[^"\\\n]|\\.)*"`
	for _, p := range phrases {
		pattern += "|(" + strings.ReplaceAll(regexp.QuoteMeta(p.cli), `\*`, `\S+`) + ")"
	}
	return regexp.MustCompile(pattern)
}()

// Reword makes an engine's message, or a stored reason, name the pages' controls instead of the CLI's flags and
// commands. It replaces only the exact phrases that it knows, so a tool's or a user's words stay as they are.
func Reword(message string) string {
	if page, known := wholeMessages[message]; known {
		return page
	} else if !strings.Contains(message, "--") && !strings.Contains(message, "`torq ") {
		return message
	}
	var reworded strings.Builder
	done := 0
	for _, match := range phrase.FindAllStringSubmatchIndex(message, -1) {
		for i, p := range phrases {
			if match[2*i+2] >= 0 {
				reworded.WriteString(message[done:match[0]] + p.page)
				done = match[1]
			}
		}
	}
	return reworded.String() + message[done:]
}
