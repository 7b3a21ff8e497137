// Package manual writes the commands' help as one Markdown page, or as man pages.
//
// cobra/doc does not serve: it reads help as Markdown, which loses <NAME>, * and indented tables,
// and its man pages drop the names of the flags' values.
package manual

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// commands lists cmd and all below it that help shows, each before its children.
func commands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range children(cmd) {
		all = append(all, commands(child)...)
	}
	return all
}

func children(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(child *cobra.Command) bool { return !child.IsAvailableCommand() })
}

// slug names a command's man page, and its anchor in Markdown.
func slug(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// synopsis is a command with its arguments.
func synopsis(cmd *cobra.Command) string {
	return cmd.CommandPath() + strings.TrimPrefix(cmd.Use, cmd.Name())
}

// A block is a run of lines that are all prose, or all indented and so to be shown as they are.
type block struct {
	text     string
	verbatim bool
}

func description(cmd *cobra.Command) []block {
	var blocks []block
	open := false
	for line := range strings.SplitSeq(cmp.Or(cmd.Long, cmd.Short+"."), "\n") {
		verbatim := strings.TrimLeft(line, " \t") != line
		switch last := len(blocks) - 1; {
		case strings.TrimSpace(line) == "":
			open = false
		case open && blocks[last].verbatim == verbatim:
			blocks[last].text += "\n" + line
		default:
			blocks, open = append(blocks, block{line, verbatim}), true
		}
	}
	return blocks
}

func examples(cmd *cobra.Command) string {
	return strings.ReplaceAll(strings.TrimPrefix(cmd.Example, "  "), "\n  ", "\n")
}

// An option is a flag as it is typed, and what it does.
type option struct{ form, meaning string }

func options(flags *pflag.FlagSet) []option {
	var all []option
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		value, meaning := pflag.UnquoteUsage(flag)
		form := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			form = "-" + flag.Shorthand + ", " + form
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
			meaning += fmt.Sprintf(" (default %s)", flag.DefValue)
		}
		all = append(all, option{form, meaning})
	})
	return all
}
