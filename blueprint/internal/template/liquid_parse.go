package template

import (
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/suggest"
)

// statement is literal text or a whole tag, with its blocks.
type statement struct {
	offset int
	node   liquidNode
}

// liquidNode is one of the types below, or a flow.
type liquidNode interface{ isNode() }

type (
	verbatim string
	echo     struct{ value *filtered }

	// assignment is an assign, or with no value a capture.
	assignment struct {
		name  string
		slot  int
		value *filtered
		body  []statement
	}

	// choice is an if or unless, or with a subject a case.
	choice struct {
		subject   expression
		branches  []branch
		otherwise []statement
	}

	forLoop struct {
		name                string
		slot                int // of the item; the position has the next
		over, limit, offset expression
		reversed            bool
		body, otherwise     []statement
	}
)

type branch struct {
	offset  int
	tests   []expression // a condition, or the values of a when
	negated bool
	body    []statement
}

func (verbatim) isNode()    {}
func (echo) isNode()        {}
func (flow) isNode()        {}
func (*assignment) isNode() {}
func (*choice) isNode()     {}
func (*forLoop) isNode()    {}

var liquidTags = []string{
	"assign", "break", "capture", "case", "comment", "continue", "echo", "else", "elsif", "endcapture", "endcase",
	"endcomment", "endfor", "endif", "endraw", "endunless", "for", "if", "liquid", "raw", "unless", "when",
}

func opensBlock(tag string) bool {
	return slices.Contains([]string{"if", "unless", "case", "for", "capture"}, tag)
}

// liquidParser continues after a mistake inside an action, but stops after one in the nesting of blocks.
type liquidParser struct {
	pieces   []piece // those still to read
	depth    int
	loops    int            // how many enclose the current tag
	assigned map[string]int // how many tags set each variable
	problems []Problem
}

func (t *Template) compileLiquid() []Problem {
	p := liquidParser{pieces: t.pieces, assigned: map[string]int{}}
	t.statements, _ = p.block(piece{})
	return append(p.problems, t.analyzeLiquid(p.assigned)...)
}

func (p *liquidParser) report(at piece, format string, args ...any) {
	p.problems = append(p.problems, Problem{Offset: at.offset, Message: fmt.Sprintf(format, args...)})
	if len(p.problems) >= maxProblems {
		p.pieces = nil
	}
}

func (p *liquidParser) abort(at piece, format string, args ...any) {
	p.report(at, format, args...)
	p.pieces = nil
}

// read parses what follows a tag's name, or all of a {{ }}.
func (p *liquidParser) read(action piece, parse func(*cursor)) {
	c := &cursor{rest: action.text, offset: action.offset}
	if action.tag {
		c.cut(leadingWord(action.text))
	}
	var problem *Problem
	func() {
		defer catch(&problem)
		parse(c)
		c.end()
	}()
	switch {
	case problem == nil:
	case action.tag || readsRoot.MatchString(action.text):
		p.report(action, "%s", problem.Message)
	default:
		p.report(action, "%s; %s", problem.Message, keepAsText)
	}
}

// block reads up to opener's end tag, or one of the dividers, and returns that tag too.
func (p *liquidParser) block(opener piece, dividers ...string) (body []statement, last piece) {
	if p.depth++; p.depth > maxNesting+1 {
		p.abort(opener, "%s", tooDeep)
	}
	defer func() { p.depth-- }()
	name := leadingWord(opener.text)
	for len(p.pieces) > 0 {
		next := p.pieces[0]
		p.pieces = p.pieces[1:]
		if word := leadingWord(next.text); next.tag && opener.tag && (word == "end"+name || slices.Contains(dividers, word)) {
			if word == "else" && next.text != word {
				p.report(next, "bad template: else takes no condition; write elsif")
			}
			return body, next
		}
		if node := p.node(next); node != nil {
			body = append(body, statement{next.offset, node})
		}
	}
	if opener.tag && p.pieces != nil {
		p.abort(opener, "bad template: this %q has no {%% end%s %%}", name, name)
	}
	return body, piece{}
}

func (p *liquidParser) node(action piece) (node liquidNode) {
	switch word := leadingWord(action.text); {
	case !action.action:
		return verbatim(action.text)
	case !action.tag || word == "echo":
		p.read(action, func(c *cursor) {
			value := c.pipeline()
			c.end()
			node = echo{value}
		})
	case word == "assign" || word == "capture":
		return p.assignment(action)
	case word == "if" || word == "unless":
		return p.conditional(action)
	case word == "case":
		return p.cases(action)
	case word == "for":
		return p.forLoop(action)
	case (word == "break" || word == "continue") && p.loops == 0:
		p.report(action, "bad template: this %q is outside any for", word)
	case word == "break":
		return flowBreak
	case word == "continue":
		return flowContinue
	case word == "include" || word == "render":
		p.report(action, "%q is not available in a blueprint, which cannot read files; use a YAML anchor to share text", word)
	case slices.Contains(liquidTags, word):
		p.abort(action, "bad template: unexpected {%% %.30s %%}", action.text)
	case suggest.Hint(word, liquidTags) != "":
		p.abort(action, "unknown tag %q%s", word, suggest.Hint(word, liquidTags))
	default:
		p.abort(action, "unknown tag %q; %s", word, keepAsText)
	}
	return node
}

func (p *liquidParser) assignment(tag piece) liquidNode {
	n := &assignment{}
	captures := strings.HasPrefix(tag.text, "capture")
	p.read(tag, func(c *cursor) {
		if n.name = c.word("a variable's name"); !captures {
			c.require("=")
			n.value = c.pipeline()
		}
	})
	p.assigned[n.name]++
	if captures {
		n.body, _ = p.block(tag)
	}
	return n
}

func (p *liquidParser) conditional(opener piece) liquidNode {
	n := &choice{}
	for tag := opener; ; {
		b := branch{offset: tag.offset, negated: leadingWord(tag.text) == "unless"}
		p.read(tag, func(c *cursor) { b.tests = []expression{c.condition()} })
		b.body, tag = p.block(opener, "elsif", "else")
		n.branches = append(n.branches, b)
		if leadingWord(tag.text) != "elsif" {
			n.otherwise = p.otherwise(opener, tag)
			return n
		}
	}
}

func (p *liquidParser) otherwise(opener, last piece) (body []statement) {
	if leadingWord(last.text) == "else" {
		body, _ = p.block(opener)
	}
	return body
}

func (p *liquidParser) cases(opener piece) liquidNode {
	n := &choice{}
	p.read(opener, func(c *cursor) { n.subject = c.value() })
	before, tag := p.block(opener, "when", "else")
	for _, s := range before {
		if text, ok := s.node.(verbatim); !ok || strings.TrimSpace(string(text)) != "" {
			p.report(opener, "bad template: what stands between case and its first when would never be rendered")
		}
	}
	for leadingWord(tag.text) == "when" {
		b := branch{offset: tag.offset}
		p.read(tag, func(c *cursor) {
			for more := true; more; more = c.accept(",") || c.accept("or") {
				b.tests = append(b.tests, c.value())
			}
		})
		b.body, tag = p.block(opener, "when", "else")
		n.branches = append(n.branches, b)
	}
	n.otherwise = p.otherwise(opener, tag)
	return n
}

func (p *liquidParser) forLoop(opener piece) liquidNode {
	n := &forLoop{}
	p.read(opener, func(c *cursor) {
		n.name = c.word("a variable's name")
		c.require("in")
		n.over = c.value()
		for {
			switch {
			case c.accept(","):
			case c.accept("reversed"):
				n.reversed = true
			case c.accept("limit"):
				c.require(":")
				n.limit = c.value()
			case c.accept("offset"):
				c.require(":")
				n.offset = c.value()
			default:
				return
			}
		}
	})
	p.loops++
	body, last := p.block(opener, "else")
	p.loops--
	n.body, n.otherwise = body, p.otherwise(opener, last)
	return n
}
