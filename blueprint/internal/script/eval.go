package script

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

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
