package ui

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/store"
)

func TestRewordChangesOnlyWhatItKnows(t *testing.T) {
	for message, want := range map[string]string{
		"there is no agent \"eu\"; `torq agent list` shows those there are":                                    `there is no agent "eu"; Settings > Agents shows those there are`,
		"the store \"x\" is not known; say where it is with --store x=DIR, or connect it with `torq repo add`": `the store "x" is not known; an admin connects it in Settings > Repositories`,
		"git push --force failed; see `torq env start`":                                                        "",
		`its plan was rejected by ann: "do not end the environment with --force"`:                              "",
		"infra has no blueprint": "",
	} {
		if want == "" {
			want = message
		}
		if got := Reword(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// neverOnPages are parts of the messages that answer only an agent, a git host, or a request that no page makes.
var neverOnPages = []string{
	"set TORQ_TOKEN to one from", "correct --name or TORQ_TOKEN", "leave out --label", "the push does not carry", "whose branch has it",
	"print it with --version", "`torq env state --list` shows", "it is no backup of torq", "`torq tool list` shows",
	// These name another program's flags.
	"git refs migrate", "run it with --version", "`kubectl config view",
}

var ofTheCLI = regexp.MustCompile("`torq [a-z]|[a-z,;:] [(`]?--[a-z]")

// The kinds that take a tool's arguments name many of that tool's flags. There, torq's own are told by their names.
var (
	namesAToolsFlags = regexp.MustCompile(`/grain/kinds/(ansible|cloudformation|helm|kubernetes)/`)
	ofTheCLIByName   = regexp.MustCompile("`torq [a-z]|--(agent|already-gone|force|latest|option|pass-env|refresh-env|release|restore|store|yes)([^-=]|$)|--agent-is-dead")
)

func TestEveryMessageHasWordsForThePages(t *testing.T) {
	var all []string
	for _, root := range []string{"blueprint", "engine", "grain", "store"} {
		err := filepath.WalkDir(filepath.Join("../../..", root), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() && (strings.HasSuffix(path, "test") || entry.Name() == "testdata") {
				return cmp.Or(err, fs.SkipDir)
			} else if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return nil
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			ofTheCLI := ofTheCLI
			if namesAToolsFlags.MatchString(path) {
				ofTheCLI = ofTheCLIByName
			}
			for _, text := range textsIn(file) {
				// The lifecycle puts an end's flag together from its mode.
				all = append(all, strings.ReplaceAll(text, "--%s", "--release"))
				text = strings.ReplaceAll(text, "--%s", "--force")
				all = append(all, text)
				reworded := Reword(text)
				exempt := slices.ContainsFunc(neverOnPages, func(part string) bool { return strings.Contains(text, part) })
				if ofTheCLI.MatchString(reworded) && !strings.Contains(reworded, "in a terminal") && !exempt {
					t.Errorf("%s names a flag or a command; add its phrase to wording_phrases.go, or a part of it to neverOnPages:\n%s", path, reworded)
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	source := strings.Join(all, "\n")
	for _, p := range phrases {
		if start, _, _ := strings.Cut(p.cli, "*"); !strings.Contains(source, start) {
			t.Errorf("no message says %q any more", p.cli)
		}
	}
}

// textsIn has a file's strings. Those that are added together are one, with %s for whatever is not a literal.
func textsIn(file *ast.File) (texts []string) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BasicLit:
			texts = append(texts, joined(node))
		case *ast.CallExpr:
			// access.NotFound makes its message from its arguments.
			if strings.HasSuffix(types.ExprString(node.Fun), "NotFound") && len(node.Args) == 4 {
				texts = append(texts, access.NotFound(store.ErrNotFound, joined(node.Args[1]), "x", joined(node.Args[3])).Error())
			}
		case *ast.BinaryExpr:
			if node.Op == token.ADD {
				texts = append(texts, joined(node))
				return false
			}
		}
		return true
	})
	return texts
}

func joined(expression ast.Expr) string {
	switch expression := expression.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(expression.Value)
		return text
	case *ast.BinaryExpr:
		return joined(expression.X) + joined(expression.Y)
	}
	return "%s"
}
