package document

import (
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

var (
	yamlError        = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor    = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	unquotedTemplate = regexp.MustCompile(`(^|[:\-\[,] *)[^'"]*<<.*>>`)
)

// maxSearched is the size of the largest file in which a syntax error is searched for, by parsing it some 20 times.
const maxSearched = 128 << 10

// syntaxProblem places an error from yaml.v3 and names its likely cause.
func (d *Document) syntaxProblem(err error) Problem {
	parts := yamlError.FindStringSubmatch(err.Error())
	reason := parts[2]
	if anchor := unknownAnchor.FindStringSubmatch(reason); anchor != nil {
		at := d.place(max(strings.Index(d.text, "*"+anchor[1]), 0))
		return Problem{at, "invalid YAML: this alias has no anchor; put a value that starts with * in quotes"}
	}
	if strings.Contains(reason, "exceeded max depth") {
		reason = "it is nested deeper than the limit of 64 levels"
	}
	unclosedQuote := strings.Contains(reason, "unexpected end of stream") || strings.Contains(reason, "unexpected document indicator")
	unclosedBracket := strings.Contains(reason, "expected ',' or")

	reported, _ := strconv.Atoi(parts[1])
	at := Place{max(reported, 1), 1}
	if len(d.text) <= maxSearched {
		offset := d.errorOffset()
		if unclosedBracket {
			offset = max(strings.LastIndexAny(d.text[:offset+1], "[{"), 0)
		}
		at = d.place(offset)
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

// errorOffset finds the last byte of the shortest prefix of the text that fails as the whole does. yaml.v3's own
// message has no column, and its line is often that of the enclosing block.
func (d *Document) errorOffset() int {
	failure := func(end int) string {
		// The message leaves out the line of a block that starts on the first line, so add a line before it.
		_, err := parse("\n" + d.text[:end])
		// A quote that runs into a --- is still open in any prefix that stops short of it.
		return strings.Replace(fmt.Sprint(err), "document indicator", "end of stream", 1)
	}
	want := failure(len(d.text))
	// Find the line first: a cut inside a later string on that line would fail for a reason of its own.
	failsByEndOf := func(line int) bool { return failure(d.starts[line+1]) == want }
	line := sort.Search(len(d.starts)-1, failsByEndOf)
	// If that line begins inside a quote, the likely cause is a stray quote further up.
	if earlier := failure(d.starts[line]); strings.Contains(earlier, "end of stream") {
		want = earlier
		line = sort.Search(line, failsByEndOf)
	}
	start := d.starts[line]
	offset := start + sort.Search(len(d.Line(line+1)), func(i int) bool { return failure(start+i+1) == want })
	return min(offset, len(d.text)-1)
}
