// Package cli is what all commands share: the global flags, the connection to a server, output as text or JSON,
// questions on a terminal, and exit statuses. A command returns its error, and App.Run prints it.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// App is one invocation of the CLI.
type App struct {
	// Stdout and Stderr drop the styles that they cannot show.
	Stdout, Stderr view.Screen
	Output         format
	// API is nil until Connect.
	API *client.Client
	settings

	rawStdout *os.File
	// parsed is true once the command line has been accepted.
	parsed bool
	// printedJSON is true once stdout has its one JSON value.
	printedJSON bool
}

// New returns an App that writes to these files.
func New(stdout, stderr *os.File) *App {
	return &App{Stdout: screen(stdout), Stderr: screen(stderr), Output: FormatText, rawStdout: stdout}
}

// Run runs the command that args name, prints its error, and returns the exit status.
func (a *App) Run(ctx context.Context, root *cobra.Command, args []string) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentPreRun = func(*cobra.Command, []string) { a.parsed = true }
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !a.parsed {
		err = Usagef("%w\nRun `%s --help` for usage and an example", err, command.CommandPath())
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = Exit(ExitInterrupted, errors.New("interrupted"))
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		err = fmt.Errorf("%w; free some space on that disk, and try again", err)
	}
	if err.Error() != "" {
		view.Error(a.Stderr, err)
		if a.Output == FormatJSON && !a.printedJSON {
			_ = a.PrintJSON(map[string]string{"error": err.Error()})
		}
	}
	return ExitStatus(err)
}

// Program is what the user types to run torq, for the commands that it suggests.
func Program() string {
	called := os.Args[0]
	if _, err := os.Stat("cmd/torq/main.go"); err == nil && strings.Contains(called, "go-build") {
		return "go run ./cmd/torq"
	}
	if filepath.IsAbs(called) {
		return "torq"
	}
	return view.Quote(called)
}

// AddGlobalFlags adds the flags that every command takes.
func (a *App) AddGlobalFlags(flags *pflag.FlagSet) {
	flags.VarP(&a.Output, "output", "o", "text or json")
	a.addServerFlags(flags)
}
