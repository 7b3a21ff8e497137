package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["recipe"] = recipeCommand }

// recipeCommand is `recipe PAGE HEADING`. It runs the first sh block of that section of a page in docs/.
func recipeCommand(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) == 2, "recipe PAGE HEADING")
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", args[0]))
	ts.Check(err)
	_, section, _ := strings.Cut(string(page), "\n## "+args[1]+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	_, block, _ := strings.Cut(section, "```sh\n")
	commands, _, found := strings.Cut(block, "```")
	if !found {
		ts.Fatalf("%s has no commands under %q", args[0], args[1])
	}
	ts.Check(ts.Exec("sh", "-euc", commands))
}
