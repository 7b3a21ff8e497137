package script

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// constraint limits a value that bash would evaluate, where a $( ) in a subscript would run.
type constraint struct {
	fits     *regexp.Regexp
	as, must string
}

var (
	integer    = &constraint{regexp.MustCompile(`^[-+]?[0-9]+$`), "arithmetic", "a whole number"}
	descriptor = &constraint{regexp.MustCompile(`^[0-9]+$`), "a file descriptor", "a number"}
	name       = &constraint{regexp.MustCompile(`^\w+$`), "a variable's name", "letters, digits and _"}
	key        = &constraint{regexp.MustCompile(`^[\pL\pN_.:/-]+$`), "an array's key", "letters, digits and _ . : / -"}
	noList     = &constraint{regexp.MustCompile(`^[^()]*$`), "an array's items", "free of parentheses"}
)

func (b *binding) check(s slot, required *constraint) {
	if required == nil || required.fits.MatchString(s.Text) {
		return
	}
	subject := "this sensitive value"
	if !s.Sensitive {
		subject = fmt.Sprintf("the value %.40q", s.Text)
	}
	b.refuse(s, fmt.Sprintf("the shell would evaluate %s as %s, so it must be %s", subject, required.as, required.must))
}

// nameIn is the constraint on a word that names a variable, or an item of one.
func (b *binding) nameIn(word syntax.Node) *constraint {
	array, _, subscripted := strings.Cut(strings.Trim(b.source(word), `"'`), "[")
	switch {
	case !subscripted:
		return name
	case b.declared.associative(array):
		return key
	}
	return integer
}

var (
	declarers = []string{"declare", "typeset", "local", "export", "readonly"}
	// nameOptions lists the builtins that take names: the options that take a name, those that take
	// some other word, and whether the operands are names.
	nameOptions = map[string]struct {
		naming, other string
		operands      bool
	}{
		"printf": {naming: "v"}, "wait": {naming: "p"}, "unset": {operands: true},
		"read":    {"a", "dinNptu", true},
		"mapfile": {"C", "dnOsuc", true}, "readarray": {"C", "dnOsuc", true},
	}
)

// callConstraints finds the arguments that a builtin evaluates. It reads them with their values in place,
// since a value may be an option.
func (b *binding) callConstraints(call *syntax.CallExpr) map[syntax.Node]*constraint {
	words := call.Args
	for len(words) > 1 && slices.Contains([]string{"builtin", "command", "-p", "--"}, b.wordPrefix(words[0])) {
		words = words[1:]
	}
	if len(words) < 2 || len(b.within(int(words[1].Pos().Offset()), int(call.End().Offset()))) == 0 {
		return nil
	}
	needs := map[syntax.Node]*constraint{}
	for _, word := range b.scriptWords(words) {
		needs[word] = safeAsScript
	}
	switch command := b.wordPrefix(words[0]); {
	case command == "let" || slices.Contains(declarers, command):
		for _, word := range words[1:] {
			needs[word] = integer
		}
	case command == "test" || command == "[":
		for i, word := range words[2:] {
			if b.wordPrefix(words[i+1]) == "-v" && len(b.in(word)) > 0 {
				needs[word] = b.nameIn(word)
			}
		}
	default:
		b.optionConstraints(command, words[1:], needs)
	}
	return needs
}

func (b *binding) optionConstraints(command string, words []*syntax.Word, needs map[syntax.Node]*constraint) {
	options, known := nameOptions[command]
	for known && len(words) > 0 && strings.HasPrefix(b.wordPrefix(words[0]), "-") {
		word, text := words[0], b.wordPrefix(words[0])
		if words = words[1:]; text == "--" {
			break
		}
		at := strings.IndexAny(text, options.naming+options.other)
		if at < 0 || strings.HasPrefix(text, "--") {
			continue
		}
		if at == len(text)-1 && len(words) > 0 {
			word, words = words[0], words[1:]
		}
		if strings.Contains(options.naming, text[at:at+1]) {
			needs[word] = b.nameIn(word)
		}
	}
	if options.operands {
		for _, word := range words {
			needs[word] = b.nameIn(word)
		}
	}
}

// wordPrefix returns the start of a word without its quotes, which is enough to recognize a builtin or an option.
func (b *binding) wordPrefix(word *syntax.Word) string {
	const enough = 32
	var text strings.Builder
	rest, slots := b.source(word), b.in(word)
	for rest != "" && text.Len() < enough {
		if after, isMark := strings.CutPrefix(rest, mark); isMark && len(slots) > 0 {
			text.WriteString(slots[0].Text[:min(len(slots[0].Text), enough)])
			rest, slots = after, slots[1:]
			continue
		}
		if !strings.ContainsAny(rest[:1], `"'\`) {
			text.WriteString(rest[:1])
		}
		rest = rest[1:]
	}
	return text.String()
}

// declarationConstraints covers declare and similar builtins, which parse their arguments after expanding them.
func (b *binding) declarationConstraints(clause *syntax.DeclClause) map[syntax.Node]*constraint {
	needs, options := map[syntax.Node]*constraint{}, declarationOptions(clause)
	for _, argument := range clause.Args {
		if argument.Value == nil {
			continue
		}
		var variable string
		if argument.Name != nil {
			variable = argument.Name.Value
		} else {
			variable = b.checkDeclaredName(argument.Value)
		}
		switch {
		case strings.Contains(options, "i") || b.declared.assigned(variable) == integer:
			needs[argument] = integer
		case strings.Contains(options, "n") && clause.Variant.Value != "export" || b.declared.assigned(variable) == name:
			needs[argument] = b.nameIn(argument.Value)
		case strings.ContainsAny(options+b.declared[variable], "aA") && argument.Index == nil:
			needs[argument] = noList
		}
	}
	return needs
}

// checkDeclaredName checks the values before the = of an argument such as "NAME=value", and returns NAME.
func (b *binding) checkDeclaredName(word *syntax.Word) string {
	variable, _, _ := strings.Cut(b.source(word), "=")
	from, _ := span(word)
	required := name
	if strings.Contains(variable, "[") {
		required = b.nameIn(word)
	}
	for _, s := range b.within(from, from+len(variable)) {
		b.check(s, required)
	}
	return strings.Trim(variable, `"'+`)
}

// safeAsScript is the constraint on a value in text that is read as script a second time.
var safeAsScript = &constraint{
	regexp.MustCompile(`^[\pL\pN_@%+:,./-]*$`), "script",
	`letters, digits and _ @ % + : , . / -; pass it as an argument, as in bash -c 'echo "$1"' - VALUE, or allow any script with raw`,
}

var shells = []string{"sh", "bash", "dash", "ash", "ksh", "zsh"}

// scriptWords finds the words of a call that are script: those of eval and trap, and what follows sh -c.
func (b *binding) scriptWords(words []*syntax.Word) []*syntax.Word {
	if command := b.wordPrefix(words[0]); command == "eval" || command == "trap" {
		return words[1:]
	}
	options, operands, found := b.shellCall(words)
	if found && strings.Contains(options, "c") {
		return operands[:min(len(operands), 1)]
	}
	return nil
}

// readsScript reports whether a statement is a shell that takes its script from stdin.
func (b *binding) readsScript(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok {
		return false
	}
	options, operands, found := b.shellCall(call.Args)
	return found && !strings.Contains(options, "c") && (len(operands) == 0 || strings.Contains(options, "s"))
}

// shellCall looks for a shell among all the words, since sudo, env, xargs or docker may come before it.
func (b *binding) shellCall(words []*syntax.Word) (options string, operands []*syntax.Word, found bool) {
	at := slices.IndexFunc(words, func(word *syntax.Word) bool { return slices.Contains(shells, path.Base(b.wordPrefix(word))) })
	if at < 0 {
		return "", nil, false
	}
	// A value is never taken for an option here, or one that begins with - would pass unchecked.
	for operands = words[at+1:]; len(operands) > 0 && len(b.in(operands[0])) == 0; operands = operands[1:] {
		option := b.wordPrefix(operands[0])
		switch {
		case option == "-" || option == "--":
			return options, operands[1:], true
		case strings.HasPrefix(option, "--"):
		case strings.HasPrefix(option, "-") || strings.HasPrefix(option, "+"):
			if options += option; strings.ContainsAny(option, "oO") && len(operands) > 1 {
				operands = operands[1:]
			}
		default:
			return options, operands, true
		}
	}
	return options, operands, true
}
