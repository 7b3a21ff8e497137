// Package cli is what all commands share: the global flags, the connection to a server, output as text or JSON,
// questions on a terminal, and exit statuses. A command returns its error, and App.Run prints it.
package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
	flags.StringVar(&a.urlFlag, "url", "", "the server's `URL`, or \"local\" (default $TORQ_URL, the login's, or the local server)")
	flags.StringVar(&a.TokenFlag, "token", "", "the `TOKEN` for that server (default $TORQ_TOKEN, or the login's)")
	flags.StringVar(&a.spaceFlag, "space", "", "the `SPACE` to work in (default $TORQ_SPACE, the login's, or \"default\")")
	flags.StringVar(&a.caCertFlag, "ca-cert", "", "a PEM `FILE` of the server's private CA (default $TORQ_CA_CERT, or the login's)")
	flags.BoolVar(&a.insecureFlag, "insecure-http", false, "allow plain HTTP beyond loopback (default $TORQ_INSECURE_HTTP, or the login's)")
}

// Exit statuses are part of the contract with scripts.
const (
	ExitFailed      = 1
	ExitUsage       = 2
	ExitTimeout     = 3
	ExitDrift       = 4
	ExitInterrupted = 130
)

type exitError struct {
	status int
	err    error
}

func (e *exitError) Unwrap() error { return e.err }

func (e *exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

// Exit gives an error its exit status. Pass nil if the command has already printed why it fails.
func Exit(status int, err error) error { return &exitError{status, err} }

// Usage marks a mistake in the command line, a blueprint or an input.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return Exit(ExitUsage, err)
}

func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// ExitStatus is the status with which an error ends the process.
func ExitStatus(err error) int {
	var exited *exitError
	switch {
	case errors.As(err, &exited):
		return exited.status
	case HasStatus(err, http.StatusBadRequest), HasStatus(err, http.StatusRequestEntityTooLarge):
		return ExitUsage
	}
	return ExitFailed
}

// HasStatus reports whether the server answered with this HTTP status.
func HasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status == status
}
