package driver

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/torq-env/torq/grain"
)

// word is an argument, or a stretch of one.
type word struct {
	// shape is text with a NUL for each byte that was rendered. Syntax is looked for in it, so no value can add any.
	text, shape string
	sensitive   bool
}

const rendered = "\x00"

func join(parts []grain.Value) (w word) {
	for _, part := range parts {
		text := part.Text()
		shape := text
		if part.Verbatim {
			shape = strings.Repeat(rendered, len(text))
		}
		w = word{w.text + text, w.shape + shape, w.sensitive || part.Sensitive}
	}
	return w
}

func (w word) slice(from, to int) word { return word{w.text[from:to], w.shape[from:to], w.sensitive} }

// replace returns the text, with another for each stretch whose shape matches.
func (w word) replace(pattern *regexp.Regexp, with func(word) string) string {
	var text strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringIndex(w.shape, -1) {
		text.WriteString(w.text[done:at[0]] + with(w.slice(at[0], at[1])))
		done = at[1]
	}
	return text.String() + w.text[done:]
}

var (
	errNoVariables  = errors.New("--extra-vars takes NAME=VALUE, a JSON object or @FILE; put a value with spaces in quotes")
	errRenderedName = errors.New("in --extra-vars, a rendered value cannot name a variable; " +
		"write NAME= before it, or end its template in `| raw` if it may set any")
)

// parseVariables reads the value of an --extra-vars as a JSON object. Its errors do not quote it, since it may be secret.
func parseVariables(w word) (json.RawMessage, error) {
	if strings.HasPrefix(w.shape, "{") {
		return parseObject(w)
	}
	return parseAssignments(w)
}

var (
	assignment = regexp.MustCompile(`(?s)^\s*(\w+)=((?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\\S|[^\s"'])*)(?:\s+|$)`)
	escape     = regexp.MustCompile(`\\(?:[\\'"abfnrtv]|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8})`)
)

// parseAssignments reads a=1 b='two words' as Ansible does: each value is text, which may have quotes and escapes.
func parseAssignments(w word) (json.RawMessage, error) {
	variables := map[string]string{}
	for w.text != "" {
		at := assignment.FindStringSubmatchIndex(w.shape)
		if name, _, _ := strings.Cut(w.shape, "="); strings.Contains(name, rendered) {
			return nil, errRenderedName
		} else if at == nil {
			return nil, errNoVariables
		}
		value := w.slice(at[4], at[5])
		if last := len(value.shape) - 1; last > 0 && strings.ContainsAny(value.shape[:1], `"'`) && value.shape[last] == value.shape[0] {
			value = value.slice(1, last)
		}
		variables[w.text[at[2]:at[3]]] = value.replace(escape, unescape)
		w = w.slice(at[1], len(w.text))
	}
	return json.Marshal(variables)
}

func unescape(w word) string {
	if char, _, _, err := strconv.UnquoteChar(w.text, 0); err == nil {
		return string(char)
	}
	return w.text[1:] // a quote
}

var (
	stringOrRendered = regexp.MustCompile(`"(?:\\.|[^"\\])*"(?:\s*:)?|\x00+`)
	renderedStretch  = regexp.MustCompile(`\x00+`)
)

// parseObject takes what was rendered inside a string for text, and what was rendered elsewhere for one JSON value.
func parseObject(w word) (json.RawMessage, error) {
	var err error
	outline := w.replace(stringOrRendered, func(token word) string {
		switch {
		case token.shape[0] != '"' && !json.Valid([]byte(token.text)):
			err = errors.New("in --extra-vars, a value that is rendered outside quotes must be JSON; put it in quotes")
		case strings.HasSuffix(token.shape, ":") && strings.Contains(token.shape, rendered):
			err = errRenderedName
		case token.shape[0] != '"':
			return "null"
		}
		return strings.ReplaceAll(token.shape, rendered, "?")
	})
	if err != nil {
		return nil, err
	} else if !json.Valid([]byte(outline)) {
		return nil, errNoVariables
	}
	return json.RawMessage(w.replace(stringOrRendered, func(token word) string {
		if token.shape[0] != '"' {
			return token.text
		}
		return token.replace(renderedStretch, escapeForJSON)
	})), nil
}

func escapeForJSON(w word) string {
	quoted := grain.TextOutput(w.text).Value
	return string(quoted[1 : len(quoted)-1])
}
