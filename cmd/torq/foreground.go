package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/grain/tool"
)

// logOptions are the flags of a command that keeps running.
type logOptions struct{ logFormat, logLevel string }

func (o *logOptions) addLogFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.logFormat, "log-format", "text", "the `FORMAT` of the log: text or json")
	flags.StringVar(&o.logLevel, "log-level", "info", "the least `LEVEL` to log: debug, info, warn or error")
}

func (o *logOptions) logger() (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(o.logLevel)) != nil {
		return nil, fmt.Errorf("--log-level must be debug, info, warn or error, not %q", o.logLevel)
	}
	switch options := (&slog.HandlerOptions{Level: level}); format(o.logFormat) {
	case formatText:
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case formatJSON:
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	}
	return nil, fmt.Errorf("--log-format must be text or json, not %q", o.logFormat)
}

// drainOnSignal runs a server or an agent. The first signal cancels claiming, so that no new run
// is taken. The second cancels running, which interrupts the runs under way.
func drainOnSignal(ctx context.Context, log *slog.Logger, run func(claiming, running context.Context) error) error {
	// A process whose terminal or log reader has gone must still stop with care.
	ctx, stopOnHangUp := signal.NotifyContext(ctx, hangUps()...)
	defer stopOnHangUp()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	running, interruptRuns := context.WithCancel(context.WithoutCancel(ctx))
	defer interruptRuns()
	defer context.AfterFunc(ctx, func() {
		again, stop := signal.NotifyContext(running, os.Interrupt, syscall.SIGTERM)
		defer stop()
		log.Info("stopping once the runs under way have finished; interrupt again to interrupt them")
		<-again.Done()
		interruptRuns()
	})()
	return run(ctx, running)
}

// hangUps leaves a hang-up ignored under nohup. The list is never empty, which would mean every signal.
func hangUps() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGHUP}
}

func ownBinary() (home.Binary, error) {
	path, err := os.Executable()
	if err != nil {
		return home.Binary{}, fmt.Errorf("find torq's own binary: %w", err)
	}
	return home.Binary{Path: path, Version: version()}, nil
}

// findMachine returns what a server or an agent needs of this machine.
func findMachine() (home.Home, home.Binary, *tool.Cache, error) {
	h, homeErr := home.Find()
	binary, binaryErr := ownBinary()
	tools, toolsErr := openTools()
	return h, binary, tools, errors.Join(homeErr, binaryErr, toolsErr)
}

const noSandboxUsage = "do not confine runs, which can then read and change all that this user can"
