package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// WriteManPages writes a page in section 1 for root and for every command below it.
func WriteManPages(root *cobra.Command, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, cmd := range commands(root) {
		if err := os.WriteFile(filepath.Join(dir, slug(cmd)+".1"), []byte(manPage(cmd)), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func manPage(cmd *cobra.Command) string {
	var page strings.Builder
	// Flags and variables are neither to be hyphenated nor spread out.
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"%s %s\"\n.nh\n.ad l\n", strings.ToUpper(slug(cmd)), cmd.Root().Name(), cmd.Root().Version)
	fmt.Fprintf(&page, ".SH NAME\n%s \\- %s\n", slug(cmd), roff(cmd.Short))
	fmt.Fprintf(&page, ".SH SYNOPSIS\n\\fB%s\\fR [flags]\n.SH DESCRIPTION\n", roff(synopsis(cmd)))
	for _, block := range description(cmd) {
		if block.verbatim {
			fmt.Fprintf(&page, ".PP\n.nf\n%s\n.fi\n", roff(block.text))
		} else {
			fmt.Fprintf(&page, ".PP\n%s\n", roff(block.text))
		}
	}
	if len(cmd.Aliases) > 0 {
		fmt.Fprintf(&page, ".PP\nAlso called %s.\n", roff(strings.Join(cmd.Aliases, ", ")))
	}
	var below []option
	for _, child := range children(cmd) {
		below = append(below, option{slug(child) + "(1)", child.Short})
	}
	manList(&page, "COMMANDS", below)
	manList(&page, "OPTIONS", options(cmd.NonInheritedFlags()))
	manList(&page, "GLOBAL OPTIONS", options(cmd.InheritedFlags()))
	if cmd.Example != "" {
		fmt.Fprintf(&page, ".SH EXAMPLES\n.nf\n%s\n.fi\n", roff(examples(cmd)))
	}
	if cmd.HasParent() {
		fmt.Fprintf(&page, ".SH SEE ALSO\n\\fB%s\\fR(1)\n", roff(slug(cmd.Parent())))
	}
	return page.String()
}

func manList(page *strings.Builder, title string, items []option) {
	if len(items) > 0 {
		fmt.Fprintf(page, ".SH %s\n", title)
	}
	for _, item := range items {
		fmt.Fprintf(page, ".TP\n\\fB%s\\fR\n%s\n", roff(item.form), roff(item.meaning))
	}
}

var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n.", "\n\\&.")

// roff keeps text from being read as a request, or set in characters that a shell would not take.
func roff(text string) string { return roffEscapes.Replace("\n" + text)[1:] }
