// Package cli is what all commands share: the global flags, the connection to a server, output as text or JSON,
// questions on a terminal, and exit statuses. A command returns its error, and App.Run prints it.
package cli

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
	"github.com/spf13/pflag"

	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// App is one invocation of the CLI.
type App struct {
	// Stdout and stderr drop the styles that they cannot show.
	Stdout, Stderr io.Writer
	settings
	Output format
	// begun is true once the command line has been accepted, and printed once stdout has its JSON value.
	begun, printed bool
}

func New() *App {
	return &App{
		Stdout: screen(os.Stdout),
		Stderr: screen(os.Stderr),
		Output: FormatText,
	}
}

// Run returns the exit status.
func (a *App) Run(ctx context.Context, root *cobra.Command, args []string) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentPreRun = func(*cobra.Command, []string) { a.begun = true }
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !a.begun {
		err = Usage(fmt.Errorf("%w\nRun `%s --help` for usage and an example", err, command.CommandPath()))
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = Exit(ExitInterrupted, errors.New("interrupted"))
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		err = fmt.Errorf("%w; free some space on that disk, and try again", err)
	}
	if err.Error() != "" {
		view.Error(a.Stderr, err)
		if a.Output == FormatJSON && !a.printed {
			_ = PrintJSON(a, map[string]string{"error": err.Error()})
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
	return view.Word(called)
}

// AddGlobalFlags adds the flags that every command takes.
func (a *App) AddGlobalFlags(flags *pflag.FlagSet) {
	flags.VarP(&a.Output, "output", "o", "text or json")
	a.addServerFlags(flags)
}
