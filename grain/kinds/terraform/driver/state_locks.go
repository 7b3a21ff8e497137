package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
)

// Terraform does not print the id of a lock that it takes, but the lock says who made it, and when. A state has one
// lock at a time. So a lock is that Terraform's if this user made it on this host, between Terraform's start and a
// moment at which Terraform was seen to hold it.

var (
	// workStarted matches what Terraform prints only once it has its lock.
	workStarted = regexp.MustCompile(`: (Refreshing state|Reading|Creating|Modifying|Destroying)\.\.\.`)
	lockField   = regexp.MustCompile(`(?m)^ +(ID|Operation|Who|Version|Created): +(.*?) *$`)
)

// lockWatch reads Terraform's output, and calls its function once when workStarted matches.
type lockWatch struct{ seen atomic.Pointer[func()] }

func (w *lockWatch) Write(lines []byte) (int, error) {
	if w.seen.Load() != nil && workStarted.Match(lines) {
		if seen := w.seen.Swap(nil); seen != nil {
			(*seen)()
		}
	}
	return len(lines), nil
}

// runLocking runs a plan or an apply, and keeps the server informed of the state lock that it may hold.
func (r *run) runLocking(ctx context.Context, call *standin.Call, program standin.Program, operation string) error {
	if r.work.claim.Backend.Type == grain.ManagedBackend || slices.ContainsFunc(program.Args, turnsLockingOff) {
		return r.runHosted(ctx, call, program)
	}
	return r.withHost(ctx, call, program, func(ctx context.Context, program standin.Program) error {
		return r.watchLock(ctx, call, program, operation)
	})
}

func (r *run) watchLock(ctx context.Context, call *standin.Call, program standin.Program, operation string) error {
	lock := grain.Lock{Who: lockOwner(), Operation: operation, Version: r.Engine.Version, Started: time.Now().UTC()}
	told := make(chan struct{})
	tell := func() {
		defer close(told)
		lock.Held = time.Now().UTC()
		r.Host.HoldLock(lock)
	}
	r.locking.seen.Store(&tell)
	err := call.Run(ctx, program)

	var failure *standin.Failure
	failed := errors.As(err, &failure)
	stuck := failed && strings.Contains(failure.Stderr, "Error releasing the state lock")
	died := err != nil && (!failed || failure.Code < 0)
	if r.locking.seen.Swap(nil) != nil {
		if stuck {
			tell()
		}
		return err
	}
	<-told
	if !stuck && !died {
		r.Host.HoldLock(grain.Lock{})
	}
	return err
}

func turnsLockingOff(arg string) bool {
	value, isLock := strings.CutPrefix(strings.TrimLeft(arg, "-"), "lock=")
	return isLock && slices.Contains([]string{"0", "f", "false"}, strings.ToLower(value))
}

// lockOwner is spelled as Terraform spells it.
func lockOwner() string {
	name := ""
	if self, err := user.Current(); err == nil {
		name = self.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host
}

// releaseLeftLock releases the state's lock if an earlier run of the grain left it, and never otherwise.
func (r *run) releaseLeftLock(ctx context.Context, call *standin.Call) error {
	if r.LeftLock.Held.IsZero() {
		return nil
	}
	// This takes the lock and changes nothing, or else shows whose the lock is.
	_, err := call.Output(ctx, r.Dir, r.ownCommand("untaint", "-allow-missing", "torq_probe.lock"))
	if err != nil {
		id, ours := identifyLock(err.Error(), r.LeftLock)
		if !ours {
			// The plan will fail in the same way, and report it.
			return nil
		}
		if _, err := call.Output(ctx, r.Dir, r.ownCommand("force-unlock", "-force", id)); err != nil {
			return fmt.Errorf("release the lock %s, which an earlier run of the grain left: %w", id, err)
		}
		r.Note("released the lock %s, which an earlier run of the grain left", id)
	}
	r.Host.HoldLock(grain.Lock{})
	return nil
}

// identifyLock parses Terraform's error about a held lock, and reports whether that is the lock that was left.
func identifyLock(complaint string, left grain.Lock) (id string, ours bool) {
	_, info, _ := strings.Cut(complaint, "Lock Info:")
	fields := map[string]string{}
	for _, match := range slices.Backward(lockField.FindAllStringSubmatch(info, -1)) {
		fields[match[1]] = match[2]
	}
	created, err := time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", fields["Created"])
	return fields["ID"], err == nil && fields["ID"] != "" && !created.Before(left.Started) && !created.After(left.Held) &&
		fields["Who"] == left.Who && fields["Operation"] == left.Operation && fields["Version"] == left.Version
}
