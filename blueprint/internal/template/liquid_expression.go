package template

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// expression is one of the types below.
type expression interface{ isExpression() }

type (
	constant struct{ value any }
	// emptiness is the word empty or blank.
	emptiness       struct{ blank bool }
	rangeExpression struct{ from, to expression }

	// lookup is a name, and the keys that follow it.
	lookup struct {
		name   string
		dotted bool
		keys   []expression
		// The analyzer sets the rest.
		slot    int    // of a variable, or noSlot
		root    string // the entry of the scope to read, if no variable is set
		counter func(loopPosition) any
	}

	filtered struct {
		input expression
		calls []filterCall
	}

	comparison struct {
		operator    string
		left, right expression
	}

	// logic is terms joined by and and or, which Liquid groups from the right.
	logic struct {
		terms []expression
		isOr  []bool // of the word after each term but the last
	}
)

func (constant) isExpression()         {}
func (emptiness) isExpression()        {}
func (*rangeExpression) isExpression() {}
func (*lookup) isExpression()          {}
func (*filtered) isExpression()        {}
func (*comparison) isExpression()      {}
func (*logic) isExpression()           {}

type filterCall struct {
	name    string
	args    []expression
	options []string // the names of the arguments that have one
}

// An operator comes before those that it starts with.
var comparisons = []string{"==", "!=", "<>", "<=", ">=", "<", ">", "contains"}

// cursor reads the inside of one action. A mistake unwinds it by panicking with a *Problem.
type cursor struct {
	rest   string
	offset int
	depth  int
}

func (c *cursor) fail(format string, args ...any) {
	panic(&Problem{Offset: c.offset, Message: "bad template: " + fmt.Sprintf(format, args...)})
}

func (c *cursor) expected(what string) {
	if c.skipBlanks(); c.rest == "" {
		c.fail("%s is missing at the end", what)
	}
	c.fail("expected %s, not %.30q", what, c.rest)
}

func (c *cursor) skipBlanks() { c.rest = strings.TrimLeft(c.rest, whitespace+"\u00a0") }

func (c *cursor) cut(prefix string) (found bool) {
	c.rest, found = strings.CutPrefix(c.rest, prefix)
	return found
}

// accept skips a symbol, or a whole word, if it comes next.
func (c *cursor) accept(token string) bool {
	c.skipBlanks()
	if isWordCharacter(rune(token[0])) && leadingName(c.rest) != token {
		return false
	}
	return c.cut(token)
}

func (c *cursor) require(token string) {
	if !c.accept(token) {
		c.expected(fmt.Sprintf("%q", token))
	}
}

func leadingName(text string) string {
	return leading(text, func(r rune) bool { return r == '-' || isWordCharacter(r) })
}

func (c *cursor) name(what string) string {
	name := leadingName(c.rest)
	if name == "" {
		c.expected(what)
	}
	c.cut(name)
	return name
}

func (c *cursor) word(what string) string {
	c.skipBlanks()
	return c.name(what)
}

// end requires that nothing is left.
func (c *cursor) end() {
	c.skipBlanks()
	switch first, _ := utf8.DecodeRuneInString(c.rest); {
	case c.rest == "":
	case first == '|':
		c.fail("a filter cannot stand here; assign its result to a variable first")
	case isWordCharacter(first):
		c.fail(`unexpected %.30q; a name with spaces is written .["A B"], and a filter's argument follows a colon`, c.rest)
	default:
		c.fail("unexpected %.30q", c.rest)
	}
}

func (c *cursor) condition() expression {
	l := &logic{terms: []expression{c.comparison()}}
	for {
		isOr := c.accept("or")
		if !isOr && !c.accept("and") {
			return l
		}
		l.terms, l.isOr = append(l.terms, c.comparison()), append(l.isOr, isOr)
	}
}

func (c *cursor) comparison() expression {
	left := c.value()
	if i := slices.IndexFunc(comparisons, c.accept); i >= 0 {
		return &comparison{comparisons[i], left, c.value()}
	}
	return left
}

func (c *cursor) pipeline() *filtered {
	f := &filtered{input: c.value()}
	for c.accept("|") {
		call := filterCall{name: c.word("a filter")}
		for more := c.accept(":"); more; more = c.accept(",") {
			c.skipBlanks()
			if name := leadingName(c.rest); name != "" && c.cut(name+":") {
				call.options = append(call.options, name)
			}
			call.args = append(call.args, c.value())
		}
		f.calls = append(f.calls, call)
	}
	return f
}

func (c *cursor) value() expression {
	if c.depth++; c.depth > maxNesting {
		c.fail("%s", tooDeep)
	}
	defer func() { c.depth-- }()
	c.skipBlanks()
	// Authors escape the quotes in a hook's arguments, although YAML leaves the backslashes in.
	for _, quote := range [...]string{`"`, `'`, `\"`} {
		if c.cut(quote) {
			text, rest, closed := strings.Cut(c.rest, quote)
			if !closed {
				c.fail("a quote is not closed")
			}
			c.rest = rest
			return constant{text}
		}
	}
	if c.cut("(") {
		from := c.value()
		if !c.accept("..") {
			c.fail("Liquid has parentheses only around a range, such as (1..5)")
		}
		s := &rangeExpression{from, c.value()}
		c.require(")")
		return s
	}
	if digits := leadingNumber(c.rest); digits != "" {
		c.cut(digits)
		if !IsNumber(digits) {
			return constant{digits} // 007 keeps its zeros, and still counts as 7
		}
		return constant{number(digits)}
	}
	return c.named()
}

func leadingNumber(text string) string {
	isDigits := func(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
	whole := leadingName(text)
	if !isDigits(strings.TrimPrefix(whole, "-")) {
		return ""
	}
	if rest, ok := strings.CutPrefix(text[len(whole):], "."); ok && isDigits(leadingName(rest)) {
		return whole + "." + leadingName(rest)
	}
	return whole
}

var liquidWords = map[string]expression{
	"true": constant{true}, "false": constant{false}, "nil": constant{}, "null": constant{},
	"empty": emptiness{}, "blank": emptiness{blank: true},
}

func (c *cursor) named() expression {
	l := &lookup{dotted: c.cut(".")}
	if c.cut("[") {
		key, _ := c.bracketed().(constant)
		if l.name, _ = key.value.(string); l.name == "" {
			c.fail("a reference starts with a name, such as .inputs")
		}
	} else if l.name = c.name("a value"); !l.dotted && liquidWords[l.name] != nil {
		return liquidWords[l.name]
	}
	for !strings.HasPrefix(c.rest, "..") {
		if c.cut(".[") || c.cut("[") {
			l.keys = append(l.keys, c.bracketed())
		} else if c.cut(".") {
			l.keys = append(l.keys, constant{c.name("a name after the dot")})
		} else {
			break
		}
	}
	return l
}

func (c *cursor) bracketed() expression {
	key := c.value()
	c.require("]")
	return key
}
