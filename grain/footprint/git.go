package footprint

import (
	"regexp"
	"strings"
)

// gitFolder stands, in a reference, for all that git tells: the commit, the branch, the tags and the remotes.
const gitFolder = ".git"

var (
	gitCall = regexp.MustCompile("(?:^|[\\s\"'`;&|(\\[{=,]|bin/)git(?:$|[\\s\"'`,;)\\]])")
	// sameAnswer matches the uses of git that do not depend on the commit.
	sameAnswer = regexp.MustCompile(`(?:^|[\s"'])(?:--show-(?:toplevel|prefix|cdup)|clone|ls-remote)(?:$|[^\w./-])`)
)

// addGit notes a command that asks git about its repository. Its words may come in any order.
func (s references) addGit(words ...string) {
	calls := 0
	for _, word := range words {
		if strings.Contains(word, "git") {
			calls += len(gitCall.FindAllString(word, -1))
		}
	}
	if calls > 0 && calls > len(sameAnswer.FindAllString(strings.Join(words, "  "), -1)) {
		s[reference{path: gitFolder}] = true
	}
}
