package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/torq-env/torq/grain/tool"
)

const checkoutRoot = "../../.."

// page is what a Markdown file offers, and what it refers to.
type page struct {
	anchors      map[string]bool
	links, spans []string
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// readPages returns the manual's pages by their paths.
func readPages(t *testing.T) map[string]page {
	t.Helper()
	pages := map[string]page{}
	for _, pattern := range []string{"README.md", "docs/*.md", "samples/README.md", "samples/*/README.md", "cmd/torq/e2e/testdata/README.md"} {
		files, _ := filepath.Glob(filepath.Join(checkoutRoot, pattern))
		if len(files) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, file := range files {
			source, err := os.ReadFile(file)
			must(t, err)
			pages[file] = parsePage(source)
		}
	}
	return pages
}

func parsePage(source []byte) page {
	p := page{anchors: map[string]bool{}}
	eachNode(goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source)), func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.CodeSpan:
			p.spans = append(p.spans, textOf(node, source))
		case *ast.Heading:
			// GitHub's rule, which is not goldmark's.
			first := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(textOf(node, source)), ""), " ", "-")
			anchor := first
			for n := 1; p.anchors[anchor]; n++ {
				anchor = fmt.Sprint(first, "-", n)
			}
			p.anchors[anchor] = true
		}
	})
	return p
}

func eachNode(node ast.Node, visit func(ast.Node)) {
	visit(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		eachNode(child, visit)
	}
}

func textOf(node ast.Node, source []byte) (all string) {
	eachNode(node, func(node ast.Node) {
		if piece, ok := node.(*ast.Text); ok {
			all += string(piece.Value(source))
		}
	})
	return all
}

func TestDocsLinkToWhatExists(t *testing.T) {
	pages := readPages(t)
	for file, p := range pages {
		for _, link := range p.links {
			if strings.Contains(link, "://") {
				continue
			}
			target := file
			path, anchor, _ := strings.Cut(link, "#")
			if path != "" {
				target = filepath.Join(filepath.Dir(file), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", file, link, err)
			} else if anchor != "" && !pages[target].anchors[anchor] {
				t.Errorf("%s links to %s, and there is no such heading", file, link)
			}
		}
	}
}

func TestDocsNameSourcesThatExist(t *testing.T) {
	ours := regexp.MustCompile(`^(\.ci|\.packaging|api|blueprint|cmd|docs|engine|grain|samples|store|web)/[\w./-]*$`)
	for file, p := range readPages(t) {
		for _, span := range p.spans {
			if !ours.MatchString(span) {
				continue
			}
			if _, err := os.Stat(filepath.Join(checkoutRoot, strings.TrimSuffix(span, "..."))); err != nil {
				t.Errorf("%s names %s: %v", file, span, err)
			}
		}
	}
}

func TestDocsListTheTestedVersions(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(checkoutRoot, "docs", "terraform.md"))
	must(t, err)
	for _, name := range []tool.Name{tool.Terraform, tool.OpenTofu, tool.Terragrunt} {
		row := fmt.Sprintf("| %s | %s |", name, strings.Join(tool.Tested(name), ", "))
		if !strings.Contains(strings.ToLower(string(manual)), row) {
			t.Errorf("docs/terraform.md lacks the row %s", row)
		}
	}
}

func init() { define("recipe PAGE HEADING", recipeCommand) }

// recipeCommand runs the first sh block of that section of a page in docs/,
// and looks in the output for each line of the section's first text block.
func recipeCommand(ts *testscript.TestScript, args []string) {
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
