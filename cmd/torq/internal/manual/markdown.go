package manual

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

const preface = "# Command reference\n\n" +
	"This page is each command's `--help`; `make reference` writes it. The flags of `torq` itself go with every command.\n" +
	"[Command line](cli.md) covers settings, JSON and exit statuses.\n"

// Markdown returns the reference page of root and every command below it.
func Markdown(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString(preface)
	for _, cmd := range commands(root) {
		heading := "##"
		if cmd.HasParent() && cmd.Parent() != root {
			heading = "###"
		}
		fmt.Fprintf(&page, "\n%s %s\n", heading, cmd.CommandPath())
		markdownSection(&page, cmd)
	}
	return page.String()
}

func markdownSection(page *strings.Builder, cmd *cobra.Command) {
	if synopsis(cmd) != cmd.CommandPath() {
		fmt.Fprintf(page, "\n`%s`\n", synopsis(cmd))
	}
	for _, block := range description(cmd) {
		if block.verbatim {
			fmt.Fprintf(page, "\n```\n%s\n```\n", block.text)
		} else {
			fmt.Fprintf(page, "\n%s\n", markdownText(block.text))
		}
	}
	if len(cmd.Aliases) > 0 {
		fmt.Fprintf(page, "\nAlso called `%s`.\n", strings.Join(cmd.Aliases, "`, `"))
	}
	if cmd.Example != "" {
		fmt.Fprintf(page, "\n```sh\n%s\n```\n", examples(cmd))
	}
	var flags, commands [][2]string
	for _, option := range options(cmd.NonInheritedFlags()) {
		flags = append(flags, [2]string{"`" + option.form + "`", option.meaning})
	}
	for _, child := range children(cmd) {
		commands = append(commands, [2]string{fmt.Sprintf("[`%s`](#%s)", child.Name(), slug(child)), child.Short})
	}
	markdownTable(page, "| Flag | Meaning |", flags)
	markdownTable(page, "| Command | Does |", commands)
}

var cellEscapes = strings.NewReplacer("|", `\|`, "\n", " ")

// markdownTable takes rows of Markdown and plain text.
func markdownTable(page *strings.Builder, header string, rows [][2]string) {
	if len(rows) > 0 {
		fmt.Fprintf(page, "\n%s\n|---|---|\n", header)
	}
	for _, row := range rows {
		fmt.Fprintf(page, "| %s | %s |\n", cellEscapes.Replace(row[0]), cellEscapes.Replace(markdownText(row[1])))
	}
}

var markdownEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "$", `\$`)

// markdownText keeps help as it reads, with what it has in backquotes as code.
func markdownText(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = markdownEscapes.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}
