package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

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
  torq init
  torq env start blueprints/hello.yaml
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
