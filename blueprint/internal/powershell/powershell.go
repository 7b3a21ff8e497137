// Package powershell turns a rendered PowerShell command into a script that holds no value.
//
// Each value is replaced by a placeholder, called a mark. A scanner follows the quotes, comments and brackets around
// it, to decide how to write the variable that replaces it. PowerShell never reads a value as script, so a mistake
// here could garble a value but not run it. The exception is a statement that evaluates text, such as
// Invoke-Expression: there the value itself is checked.
package powershell

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/script"
)

const (
	// mark is a Unicode noncharacter.
	mark     = '\ufdd0'
	maxText  = 512 << 10
	maxDepth = 200
)

// Bind returns a script that reads values[0] from the variable torq_value_1, and so on. Sensitive
// text that is part of the script is among the values too. No error quotes any of the command.
func Bind(parts []script.Part) (text string, values []script.Part, err error) {
	s := &scanner{}
	values, numbers := script.NumberValues(parts)
	for _, part := range parts {
		if strings.ContainsRune(part.Text, 0) || !part.Data && strings.ContainsRune(part.Text, mark) {
			return "", nil, errors.New("a command cannot hold a NUL character or the noncharacter U+FDD0")
		}
		s.add(part, numbers[part])
	}
	switch {
	case len(s.slots) == 0:
		return string(s.text), values, nil
	case len(s.text) > maxText:
		return "", nil, errors.New("a command that has values may be 512 KiB at most, not counting them; make it a `script`")
	}
	s.code(0, atStart)
	if s.unclosed {
		s.refuse("a quote, bracket or comment is not closed; torq must read a command to keep its values data")
	}
	if s.err != nil {
		return "", nil, s.err
	}
	return string(s.out), values, nil
}

// Complete is false of a text that leaves something open, such as a block, a string or a pipeline.
func Complete(parts []script.Part) bool {
	s := &scanner{}
	for _, part := range parts {
		s.add(part, 0)
	}
	s.code(0, atStart)
	return !s.unclosed && !s.continued
}

// slot is the value that a mark stands for.
type slot struct {
	script.Part
	number int
}

func (s slot) variable() string { return fmt.Sprintf("${torq_value_%d}", s.number) }

var (
	wholeNumber = regexp.MustCompile(`^(0|[1-9][0-9]{0,17})$`)
	plainWord   = regexp.MustCompile(`^[\w./:\\=+-]*$`)
	evaluates   = regexp.MustCompile(`(?i)(^|[\s|;({&=\\/]|[&.]\s*['"])(iex|invoke-expression|(cmd|powershell|pwsh)(\.exe)?)['"]?($|[\s(;)}])` +
		`|\$env:comspec|(^|[|&=])\s*(['"][^'"]*|\S*)\.(bat|cmd)\b|scriptblock\]::create|\.(InvokeScript|ExpandString|NewScriptBlock)\(`)
	runsFile = regexp.MustCompile(`(?i)^\s*(&\s*)?(powershell|pwsh)(\.exe)?(\s+-(no\w+|ex\w* \w+))*\s+-file\s`)
)

// bare writes a value that is a word of its own. A number stays one, so that 5 + 1 is not "51".
func (s slot) bare() string {
	if !s.Sensitive && wholeNumber.MatchString(s.Text) {
		return s.Text
	}
	return s.variable()
}

// checkEvaluated looks at the values of a statement that has just been scanned.
func (s *scanner) checkEvaluated(from int, slots []slot) {
	for _, value := range slots {
		if plainWord.MatchString(value.Text) {
			continue
		}
		if statement := string(s.text[from:s.at]); evaluates.MatchString(statement) && !runsFile.MatchString(statement) {
			s.refuse("Invoke-Expression, powershell, cmd and batch files read their text as script, so a value beside them may hold " +
				`only letters, digits and _./:\=+-; call the program directly, or set a variable to the value first`)
		}
		return
	}
}
