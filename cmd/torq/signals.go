package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

// drainOnSignal runs a server or an agent. The first signal ends taking, and the second running.
func drainOnSignal(ctx context.Context, log *slog.Logger, run func(taking, running context.Context) error) error {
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
