package script

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// declarations holds, for each variable, the letters of all the attributes that a script gives it
// anywhere: i for an integer, n for a reference, a and A for arrays, and ! where it is declared without A.
type declarations map[string]string

func findDeclarations(file *syntax.File) declarations {
	declared := declarations{"RANDOM": "i", "SRANDOM": "i", "OPTIND": "i", "SECONDS": "i", "HISTCMD": "i"}
	add := func(variable *syntax.Lit, letters string) {
		for _, letter := range letters {
			if variable != nil && !strings.ContainsRune(declared[variable.Value], letter) {
				declared[variable.Value] += string(letter)
			}
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DeclClause:
			options := declarationOptions(node)
			if !strings.Contains(options, "A") && node.Variant.Value != "export" && node.Variant.Value != "readonly" {
				options += "!"
			}
			if node.Variant.Value == "export" {
				options = strings.ReplaceAll(options, "n", "")
			}
			for _, argument := range node.Args {
				add(argument.Name, options)
			}
		case *syntax.Assign:
			if node.Array != nil || node.Index != nil {
				add(node.Name, "a")
			}
		}
		return true
	})
	return declared
}

func declarationOptions(clause *syntax.DeclClause) (letters string) {
	for _, argument := range clause.Args {
		if argument.Name == nil && argument.Value != nil {
			if option, is := strings.CutPrefix(argument.Value.Lit(), "-"); is && len(letters)+len(option) < 64 {
				letters += option
			}
		}
	}
	return letters
}

// associative reports whether a variable's subscripts are keys, and so are not evaluated.
func (d declarations) associative(variable string) bool {
	return strings.Contains(d[variable], "A") && !strings.Contains(d[variable], "!")
}

// assigned is the constraint on a value that is assigned to a variable.
func (d declarations) assigned(variable string) *constraint {
	switch {
	case strings.Contains(d[variable], "i"):
		return integer
	case strings.Contains(d[variable], "n"):
		return name
	}
	return nil
}
