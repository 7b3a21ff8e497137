package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["recipe"] = recipeCommand }

// recipeCommand is `recipe PAGE HEADING`. It runs the first sh block of that section of a page in docs/,
// and looks in the output for each line of the section's first text block.
func recipeCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) == 2, "recipe PAGE HEADING")
	page, err := os.ReadFile(filepath.Join(checkoutRoot, "docs", args[0]))
	ts.Check(err)
	_, section, _ := strings.Cut(string(page), "\n## "+args[1]+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	commands := firstBlock(section, "sh")
	if commands == "" {
		ts.Fatalf("%s has no commands under %q", args[0], args[1])
	}
	ts.Check(ts.Exec("sh", "-euc", commands))

	output := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	for line := range strings.Lines(firstBlock(section, "text")) {
		if strings.TrimSpace(line) != "" && !shownLine(line).MatchString(output) {
			ts.Fatalf("%s shows a line under %q that is not in the output: %s", args[0], args[1], line)
		}
	}
}

func firstBlock(section, language string) string {
	_, rest, _ := strings.Cut(section, "```"+language+"\n")
	block, _, _ := strings.Cut(rest, "```")
	return block
}

// shownLine matches a line of a page's sample output. A word with a digit, such as an id or a time, stands for any word.
func shownLine(line string) *regexp.Regexp {
	words := strings.Fields(line)
	for i, word := range words {
		words[i] = regexp.QuoteMeta(word)
		if strings.ContainsAny(word, "0123456789") {
			words[i] = `\S+`
		}
	}
	return regexp.MustCompile(`(?m)^ *` + strings.Join(words, " +") + ` *$`)
}
