package filerules

import (
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/torq-env/torq/grain/textfile"
)

// pattern is one line of an ignore file.
//
// go-git's patterns also match whatever lies below a match, so that "!*/" brings back every file,
// and they never backtrack after "**". So each is given a single name, and the folders are matched
// here.
type pattern struct {
	depth   int                 // of the folder that the file applies to
	names   []gitignore.Pattern // nil stands for "**"
	negated bool
	dirOnly bool
}

// globSyntax turns git's spellings into those of filepath.Match, which go-git uses.
var globSyntax = strings.NewReplacer(
	`\\`, `\\`, `\[`, `\[`, `\*`, `\*`, "[!", "[^", "***", "*", "**", "*",
	"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z",
)

func parsePatterns(text string, depth int) []pattern {
	var patterns []pattern
	for line := range strings.Lines(string(textfile.Decode([]byte(text)))) {
		line = strings.TrimRight(line, "\r\n")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if line != "" && line[0] != '#' {
			patterns = append(patterns, parsePattern(line, depth))
		}
	}
	return patterns
}

func parsePattern(line string, depth int) pattern {
	p := pattern{depth: depth}
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		line = "**/" + line
	}
	if strings.HasSuffix(line, "/**") {
		line += "/*" // what is in the folder, not the folder
	}
	for name := range strings.SplitSeq(strings.TrimPrefix(line, "/"), "/") {
		if name != "**" {
			// Between slashes, go-git reads neither a leading "!" nor a trailing space as special.
			p.names = append(p.names, gitignore.ParsePattern("/"+globSyntax.Replace(name)+"//", nil))
		} else {
			p.names = append(p.names, nil)
		}
	}
	return p
}

func (p pattern) matches(path []string, isDir bool) bool {
	if p.dirOnly && !isDir {
		return false
	}
	path = path[p.depth:]
	if len(p.names) == 2 && p.names[0] == nil {
		return matchesName(p.names[1], path[len(path)-1:])
	}
	// After a mismatch, the latest "**" takes one more folder.
	next, at, retryNext, retryAt := 0, 0, -1, 0
	for at < len(path) {
		switch {
		case next < len(p.names) && p.names[next] == nil:
			next++
			retryNext, retryAt = next, at
		case next < len(p.names) && matchesName(p.names[next], path[at:at+1]):
			next, at = next+1, at+1
		case retryNext >= 0:
			retryAt++
			next, at = retryNext, retryAt
		default:
			return false
		}
	}
	return next == len(p.names)
}

func matchesName(p gitignore.Pattern, name []string) bool {
	return p.Match(name, true) == gitignore.Exclude
}
