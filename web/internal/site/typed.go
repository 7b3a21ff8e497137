package site

import (
	"strings"

	"github.com/torq-env/torq/blueprint"
)

// Line is a posted field of one line, without the spaces around it.
func (r *Request) Line(field string) string { return strings.TrimSpace(r.PostFormValue(field)) }

// Text is a posted field as it was typed.
func (r *Request) Text(field string) string { return Lines(r.PostFormValue(field)) }

// Lines undoes what browsers do to a text, which is to send every line break as CR LF.
func Lines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// Secret is a posted field that nobody can check by eye. It is read as the CLI reads a secret from stdin.
func (r *Request) Secret(field string) string { return blueprint.TrimLineEnd(r.Text(field)) }
