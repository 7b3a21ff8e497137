package template

import (
	"slices"
	"strings"
)

// Dialect is the language of a file's templates.
type Dialect int

// The dialects.
const (
	Go Dialect = iota
	Liquid
)

// Detect finds the dialect of a file from its rendered scalars: Go if one has a << >> action, and otherwise Liquid.
// A << >> that could be a shell's redirections counts only if the file has no {{ or {%.
func Detect(scalars []string) Dialect {
	doubtful, hasBraces := false, false
	for _, source := range scalars {
		hasBraces = hasBraces || strings.Contains(source, "{{") || strings.Contains(source, "{%")
		if !strings.Contains(source, "<<") {
			continue
		}
		pieces, problems := scan(source)
		if len(problems) > 0 {
			return Go
		}
		for _, p := range pieces {
			if p.action && !couldBeShell(p.text) {
				return Go
			}
			doubtful = doubtful || p.action
		}
	}
	if doubtful && !hasBraces {
		return Go
	}
	return Liquid
}

// couldBeShell recognizes <<end >> f, <<"EOF" | tee >> f, and <<< "{{ .inputs.a }}" >> f.
func couldBeShell(action string) bool {
	action = braces.ReplaceAllString(action, "")
	if quoted := leadingString.FindString(action); quoted != "" {
		next := strings.TrimLeft(action[len(quoted):], whitespace+"|")
		return !isFunction(leadingWord(next)) && !readsScope.MatchString(action)
	}
	return action == "end" || !beginsAction(action)
}

// Compile reads one template. With problems it still lists what references it can, but must not be rendered.
func (d Dialect) Compile(source string) (*Template, []Problem) {
	pieces, problems := d.scan(source)
	t, more := d.compile(pieces)
	return t, append(problems, more...)
}

func (d Dialect) scan(source string) ([]piece, []Problem) {
	if d == Liquid {
		return scanLiquid(source)
	}
	return scan(source)
}

func (d Dialect) compile(pieces []piece) (*Template, []Problem) {
	t := &Template{dialect: d, pieces: pieces}
	switch {
	case !slices.ContainsFunc(pieces, isAction):
		return t, nil
	case d == Liquid:
		return t, t.compileLiquid()
	}
	return t, t.compileGo()
}

// nesting is 1 for an action that opens a block and -1 for one that ends it.
func (d Dialect) nesting(p piece) int {
	switch word := leadingWord(p.text); {
	case d == Go && (word == "if" || word == "range" || word == "with"), p.tag && opensBlock(word):
		return 1
	case d == Go && word == "end", p.tag && strings.HasPrefix(word, "end"):
		return -1
	}
	return 0
}
