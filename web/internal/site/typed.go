package site

import (
	"strings"

	"github.com/torq-env/torq/blueprint"
)

// Line is a posted field of one line, without the spaces around it.
func (r *Request) Line(field string) string { return strings.TrimSpace(r.PostFormValue(field)) }

// Text is a posted field as it was typed. Browsers send every line break as CR LF.
func (r *Request) Text(field string) string {
	return strings.ReplaceAll(r.PostFormValue(field), "\r\n", "\n")
}

// Secret is a posted field that nobody can check by eye. It is read as the CLI reads a secret from stdin.
func (r *Request) Secret(field string) string { return blueprint.TrimLineEnd(r.Text(field)) }
