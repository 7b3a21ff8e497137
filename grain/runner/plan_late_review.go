package runner

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/plan"
	"github.com/torq-env/torq/grain/runner/internal/process"
	"github.com/torq-env/torq/grain/runner/internal/standin"
)

// Reading a saved plan as JSON takes about as long as its apply takes to start. Where nothing has to
// judge that JSON first, the two go on at once. The server has the plan's text before the apply, and its JSON after.

// lateReview is the reading of a plan's JSON, which goes on during its apply.
type lateReview struct {
	// masked is closed once the plan's secrets are known, and saved once the host has the whole plan or err is set.
	masked, saved chan struct{}
	err           error
}

// changesResources is Terraform's summary of a plan that only adds, changes or destroys resources.
var changesResources = regexp.MustCompile(`(?m)^Plan: (\d+) to add, (\d+) to change, (\d+) to destroy\.$`)

// needsNoReviewFirst is true if all that checkPlan and onApply ask of the JSON can be told without it.
func (r *run) needsNoReviewFirst(made planned) bool {
	summary := changesResources.FindStringSubmatch(made.text)
	ordinary := summary != nil && strings.Join(summary[1:], "") != "000" && !strings.Contains(made.text, " to import")
	unjudged := r.Action == grain.Destroy || r.Action == grain.Deploy && !r.Spec.Gated && !r.hasHook(grain.PostPlan)
	// Nobody else writes to a managed state, and with no flags the apply has the plan's own variables.
	alone := r.work.state.Backend.Type == grain.ManagedBackend && len(r.planOptions(r.plansRemoval())) == 0 && !r.usesTofu()
	lacksOutput := slices.ContainsFunc(r.Spec.Outputs, func(name string) bool { return !slices.Contains(r.work.module.Outputs, name) })
	return ordinary && unjudged && alone && !lacksOutput && (r.Owned || r.work.resources == 0) && r.kind.AppliesAtOnce()
}

func (r *run) beginLateReview(ctx context.Context, call *standin.Call, made planned) (err error) {
	made.late = &lateReview{masked: make(chan struct{}), saved: make(chan struct{})}
	made.review.Outputs, made.review.Changes = r.work.module.Outputs, plan.Outline(made.text)
	if made.review.Variables, _, err = r.values(r.work.module); err != nil {
		return err
	}
	r.maskSensitiveVariables(call.Environ)
	program := r.showPlan()
	show := process.Command{Path: program.Path, Args: program.Args, Dir: call.Dir, Environ: call.Environ.With(program.Environ)}
	if err := r.host.SavePlan(ctx, r.outlined(made)); err != nil {
		return err
	}
	r.planned = &made
	go func(own planned) {
		defer close(own.late.saved)
		own.late.err = r.showAndSave(ctx, show, own)
	}(made)
	return nil
}

// maskSensitiveVariables covers Terragrunt's inputs, which an apply must not give away if its review fails.
func (r *run) maskSensitiveVariables(environ process.Environ) {
	for name, variable := range r.work.module.Variables {
		if value, set := environ["TF_VAR_"+name]; set && variable.Sensitive {
			r.secrets.AddJSON([]byte(value))
		}
	}
}

func (r *run) showAndSave(ctx context.Context, show process.Command, made planned) error {
	// A cancelled apply's log needs its masks too.
	showing, stop := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer stop()
	var stdout bytes.Buffer
	var stderr process.Tail
	show.Stdout, show.Stderr = &stdout, &stderr
	err := show.Run(showing)
	shown := fromJSON(stdout.Bytes())
	if err != nil {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(stderr.String()))
	} else if made.review, err = plan.Read(shown); err == nil {
		for _, secret := range made.review.Secrets {
			r.secrets.AddJSON(secret)
		}
	}
	if close(made.late.masked); err != nil {
		return err
	}
	saved, err := r.masked(made, shown)
	if err == nil {
		r.host.CompletePlan(saved)
	}
	return err
}

// holdOutput keeps what the tools print from the log until the plan's secrets are known. The returned function
// waits for that, since what a process has printed is dropped soon after its exit.
func (r *run) holdOutput() (wait func()) {
	var holding sync.WaitGroup
	if review := r.planned.late; review != nil {
		r.printing.Lock()
		holding.Go(func() {
			<-review.masked
			r.printing.Unlock()
		})
	}
	return holding.Wait
}

// awaitReview waits for a late review. Its failure is only a warning, since the apply does not depend on it.
func (r *run) awaitReview() {
	if r.planned == nil || r.planned.late == nil {
		return
	}
	if <-r.planned.late.saved; r.planned.late.err != nil {
		r.warn(shorten(r.secrets.Hide(fmt.Sprintf("the plan is on record only as text: %v", r.planned.late.err))))
	}
}

// heldWriter waits while its lock is held.
type heldWriter struct {
	io.WriteCloser
	lock *sync.RWMutex
}

func (w heldWriter) Write(p []byte) (int, error) {
	w.lock.RLock()
	defer w.lock.RUnlock()
	return w.WriteCloser.Write(p)
}
