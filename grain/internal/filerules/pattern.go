package filerules

import (
	"path/filepath"
	"strings"

	"github.com/torq-env/torq/grain/textfile"
)

// pattern is one line of a .gitignore or .gitattributes file. go-git's patterns are not used: they also match whatever
// lies below a match, so that "!*/" brings back every file, and they never backtrack after "**".
type pattern struct {
	depth   int      // of the folder that the file applies to
	globs   []string // one for each element of the path
	negated bool
	dirOnly bool
}

const anyFolders = "**"

// globSyntax turns git's spellings into those of filepath.Match.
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
		line += "/*" // it matches what is in the folder, but not the folder
	}
	for name := range strings.SplitSeq(strings.TrimPrefix(line, "/"), "/") {
		if name != anyFolders {
			name = globSyntax.Replace(name)
		}
		p.globs = append(p.globs, name)
	}
	return p
}

func (p pattern) matches(path []string, isDir bool) bool {
	if p.dirOnly && !isDir {
		return false
	}
	path = path[p.depth:]
	if len(p.globs) == 2 && p.globs[0] == anyFolders {
		return matchesName(p.globs[1], path[len(path)-1])
	}
	// After a mismatch, the latest "**" takes one more folder.
	next, at, retryNext, retryAt := 0, 0, -1, 0
	for at < len(path) {
		switch {
		case next < len(p.globs) && p.globs[next] == anyFolders:
			next++
			retryNext, retryAt = next, at
		case next < len(p.globs) && matchesName(p.globs[next], path[at]):
			next, at = next+1, at+1
		case retryNext >= 0:
			retryAt++
			next, at = retryNext, retryAt
		default:
			return false
		}
	}
	return next == len(p.globs)
}

func matchesName(glob, name string) bool {
	matched, _ := filepath.Match(glob, name) // a malformed glob matches nothing
	return matched
}
