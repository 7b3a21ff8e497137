package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/module"
	"github.com/torq-env/torq/grain/runner/internal/process"
	"github.com/torq-env/torq/grain/runner/internal/standin"
)

// planKeeper is a host that has only what a review needs.
type planKeeper struct {
	Host
	log  strings.Builder
	plan grain.Plan
}

func (k *planKeeper) Log(_ grain.Stream, text string) { k.log.WriteString(text) }

func (k *planKeeper) SavePlan(ctx context.Context, plan grain.Plan) error {
	if ctx.Err() == nil {
		k.plan = plan
	}
	return ctx.Err()
}

// reviewWith has a script stand for `terraform show`, during an apply that prints a secret.
func reviewWith(ctx context.Context, t *testing.T, script string) *planKeeper {
	t.Helper()
	host := &planKeeper{}
	r := newRun(&Runner{}, t.TempDir(), grain.Run{}, host)
	r.terraform.Path = "/bin/sh"
	r.work = &workspace{module: module.Module{Variables: map[string]module.Variable{"words": {Type: "list", Sensitive: true}}}}
	if err := os.WriteFile(filepath.Join(r.dir, "show"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	call := &standin.Call{Dir: r.dir, Environ: process.Environ{"TF_VAR_words": `["hunter2"]`}}
	if err := r.reviewAside(ctx, call, planned{digest: "digest"}); err != nil {
		t.Fatal(err)
	}
	if r.holdOutput()(); !r.printing.TryRLock() {
		t.Fatal("the apply may exit while its output is held")
	}
	r.printing.RUnlock()
	fmt.Fprintln(r.stdout, "the word is hunter2")
	r.awaitReview()
	_ = r.stdout.Close()
	return host
}

func TestACancelledApplyStillSavesItsPlan(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if host := reviewWith(ctx, t, `echo '{"format_version": "1.2"}'`); host.plan.Digest != "digest" {
		t.Errorf("it saved %+v, with the log:\n%s", host.plan, &host.log)
	}
}

func TestAFailedReviewGivesNoInputAway(t *testing.T) {
	t.Parallel()
	log := reviewWith(t.Context(), t, "exit 1").log.String()
	if !strings.Contains(log, "the word is ***") || !strings.Contains(log, "on record only in the log") {
		t.Errorf("the log is:\n%s", log)
	}
}
