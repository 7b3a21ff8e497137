package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"
)

// LogOptions are the flags of a command that keeps running.
type LogOptions struct{ Format, Level string }

func (o *LogOptions) AddLogFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Format, "log-format", "text", "the `FORMAT` of the log: text or json")
	flags.StringVar(&o.Level, "log-level", "info", "the least `LEVEL` to log: debug, info, warn or error")
}

// Logger logs to stderr.
func (o *LogOptions) Logger() (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(o.Level)) != nil {
		return nil, fmt.Errorf("--log-level must be debug, info, warn or error, not %q", o.Level)
	}
	switch options := (&slog.HandlerOptions{Level: level}); format(o.Format) {
	case FormatText:
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case FormatJSON:
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	}
	return nil, fmt.Errorf("--log-format must be text or json, not %q", o.Format)
}

// DrainOnSignal runs a server or an agent. The first signal cancels claiming, so that no new run
// is taken. The second cancels running, which interrupts the runs under way.
func DrainOnSignal(ctx context.Context, log *slog.Logger, run func(claiming, running context.Context) error) error {
	// A process whose terminal or log reader has gone must still stop gracefully.
	ctx, stopOnHangUp := signal.NotifyContext(ctx, hangUpSignals()...)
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

// hangUpSignals leaves a hang-up ignored under nohup. The list is never empty, which would mean every signal.
func hangUpSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGHUP}
}

const NoSandboxUsage = "do not confine runs, which can then read and change all that this user can"
