package document

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	yamlError        = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor    = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	unquotedTemplate = regexp.MustCompile(`(^|[:\-\[,] *)[^'"]*<<.*>>`)
)

// syntaxProblem places an error from yaml.v3 and names its likely cause.
func (d *Document) syntaxProblem(decoder *yaml.Decoder, err error) Problem {
	parts := yamlError.FindStringSubmatch(err.Error())
	reason := parts[2]
	if anchor := unknownAnchor.FindStringSubmatch(reason); anchor != nil {
		at := d.place(max(strings.Index(d.text, "*"+anchor[1]), 0))
		return Problem{at, "invalid YAML: this alias has no anchor; put a value that starts with * in quotes"}
	}
	if strings.Contains(reason, "exceeded max depth") {
		reason = "it is nested deeper than the limit of 64 levels"
	}

	// Something left open is noticed far from where it was opened.
	unclosedQuote := strings.Contains(reason, "unexpected end of stream") || strings.Contains(reason, "unexpected document indicator")
	unclosedBracket := strings.Contains(reason, "expected ',' or")
	at, found := mark(decoder, "problem_mark")
	if start, ok := mark(decoder, "context_mark"); ok &&
		(unclosedQuote || start.Line != at.Line && (unclosedBracket || strings.Contains(reason, "expected ':'"))) {
		at = start
	}
	if !found {
		line, _ := strconv.Atoi(parts[1])
		at = Place{max(line, 1), 1}
	}

	line := d.Line(at.Line)
	message := "invalid YAML: " + reason
	switch {
	case strings.Contains(line[:indent(line)], "\t"):
		message += "; indent with spaces, not tabs"
	case strings.Contains(d.Line(max(at.Line-1, 1))+line, ":\u00a0"):
		message += "; a colon on this line or the one before is followed by a no-break space, so type a plain one"
	case strings.HasPrefix(line, "```"):
		message += "; remove the Markdown fence"
	case unclosedQuote:
		message += "; this quote is never closed"
	case strings.Contains(reason, "escape"):
		message += "; put text with backslashes in single quotes"
	case unquotedTemplate.MatchString(line) && !strings.Contains(reason, "expected key"):
		message += `; put the whole value in single quotes if its template holds ": ", " #", a comma or a bracket`
	case unclosedBracket:
		message += "; check the brackets and commas"
	case strings.Contains(reason, "mapping values"):
		message += `; check the indentation, and put a value that holds ": " in quotes`
	case strings.Contains(reason, "expected key"), strings.Contains(reason, "expected '-'"):
		message += "; check the indentation, and that quotes enclose the whole value"
	case strings.Contains(reason, "cannot start any token"):
		message += "; put a value that starts with this character in quotes"
	}
	return Problem{at, message}
}

// mark reads a position from the decoder's own state. yaml.v3's message has no column, and its line
// is that of the enclosing block, often less one. If the fields ever move, the message is used.
func mark(decoder *yaml.Decoder, name string) (Place, bool) {
	line, column := intField(decoder, "parser", "parser", name, "line"), intField(decoder, "parser", "parser", name, "column")
	return Place{line + 1, column + 1}, line >= 0 && column >= 0
}

// intField gives a number, or a slice's length, from the decoder's state, and -1 if it is not there.
func intField(decoder *yaml.Decoder, path ...string) int {
	v := reflect.ValueOf(decoder)
	for _, name := range path {
		if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
			return -1
		}
		v = v.FieldByName(name)
	}
	if v.Kind() == reflect.Slice {
		return v.Len()
	}
	if !v.CanInt() {
		return -1
	}
	return int(v.Int())
}
