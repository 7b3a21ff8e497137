package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// app is one invocation of the CLI.
type app struct {
	// stdout and stderr drop the styles that they cannot show.
	stdout, stderr io.Writer
	settings
	output format
	// begun is true once the command line has been accepted, and printed once stdout has its JSON value.
	begun, printed bool
}

func newApp() *app {
	return &app{
		stdout: screen(os.Stdout),
		stderr: screen(os.Stderr),
		output: formatText,
	}
}

func (a *app) root() *cobra.Command {
	root := group("torq", "Launch environments from blueprints, and have them torn down when they expire", `
  torq env start samples/blueprints/hello.yaml
  torq env list`,
		a.envCommand(), a.blueprintCommand(), a.repositoryCommand(), a.webhookCommand(), a.serverCommand(), a.agentCommand(), a.paramCommand(), a.credentialCommand(), a.toolCommand(), a.versionCommand(),
		a.initCommand(), a.doctorCommand(), a.openCommand(), a.loginCommand(), a.logoutCommand(), a.whoamiCommand(), a.spaceCommand(), a.userCommand(), a.tokenCommand(), a.auditCommand(),
	)
	root.AddCommand(a.manualCommand())
	root.SilenceErrors, root.SilenceUsage, root.Version = true, true, version()
	root.PersistentPreRun = func(*cobra.Command, []string) { a.begun = true }
	root.SetVersionTemplate("torq {{.Version}}\n")
	flags := root.PersistentFlags()
	flags.VarP(&a.output, "output", "o", "text or json")
	a.addServerFlags(flags)
	a.addCompletions(root)

	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = "  torq help env start"
		case "completion":
			command.Example = "  source <(torq completion bash)"
			for _, shell := range command.Commands() {
				shell.Example = "  torq completion " + shell.Name() + " > torq." + shell.Name()
			}
		}
	}
	return root
}

// run returns the exit status.
func (a *app) run(ctx context.Context, args []string) int {
	root := a.root()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !a.begun {
		err = usage(fmt.Errorf("%w\nRun `%s --help` for usage and an example", err, command.CommandPath()))
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = &exitError{exitInterrupted, errors.New("interrupted")}
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		err = fmt.Errorf("%w; free some space on that disk, and try again", err)
	}
	if err.Error() != "" {
		view.Error(a.stderr, err)
		if a.output == formatJSON && !a.printed {
			_ = printJSON(a, map[string]string{"error": err.Error()})
		}
	}
	return exitStatus(err)
}

// group is a command that only holds others. A misspelt one of those is bad usage.
func group(use, short, example string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use: use, Short: short, Example: strings.TrimPrefix(example, "\n"), Args: noSuchCommand,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	parent.AddCommand(commands...)
	return parent
}

func noSuchCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0]) //nolint:staticcheck // a question
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// command is one that does something. It takes the arguments that use shows: NAME, [NAME] or NAME....
func command(use, short, example string, run func(ctx context.Context, args []string) error) *cobra.Command {
	names := strings.Fields(use)[1:]
	return &cobra.Command{
		Use: use, Short: short, Example: strings.TrimPrefix(example, "\n"),
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
				return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
			case len(args) > len(names) && !strings.HasSuffix(use, "..."):
				return fmt.Errorf("unexpected argument %q", args[len(names)])
			}
			for i, arg := range args {
				if arg == "" {
					return fmt.Errorf("%s is empty", strings.Trim(names[min(i, len(names)-1)], "[]."))
				}
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) },
	}
}

// optional returns an argument that may have been left out.
func optional(args []string, index int) string {
	if index < len(args) {
		return args[index]
	}
	return ""
}

// format is the value of --output.
type format string

const (
	formatText format = "text"
	formatJSON format = "json"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "FORMAT" }

func (f *format) Set(text string) error {
	if *f = format(text); *f != formatText && *f != formatJSON {
		return errors.New("use text or json")
	}
	return nil
}

// show prints a command's result: the value as JSON, or whatever text writes.
func show[T any](a *app, value T, text func(io.Writer)) error {
	if a.output == formatJSON {
		return printJSON(a, value)
	}
	text(a.stdout)
	return nil
}

func printJSON[T any](a *app, value T) error {
	a.printed = true
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// canAsk is true if somebody sees the questions and can answer them.
func canAsk() bool { return isTerminal(os.Stdin) && isTerminal(os.Stderr) }

// program is what the user types to run torq, for the commands that it suggests.
func program() string {
	called := os.Args[0]
	if _, err := os.Stat("cmd/torq/main.go"); err == nil && strings.Contains(called, "go-build") {
		return "go run ./cmd/torq"
	}
	if filepath.IsAbs(called) {
		return "torq"
	}
	return view.Word(called)
}
