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
	log             strings.Builder
	outlined, whole grain.Plan
	// onceOutlined is called when the apply is free to start.
	onceOutlined func()
}

func (k *planKeeper) Log(_ grain.Stream, text string) { k.log.WriteString(text) }

func (k *planKeeper) SavePlan(ctx context.Context, plan grain.Plan) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	k.outlined = plan
	k.onceOutlined()
	return nil
}

func (k *planKeeper) CompletePlan(plan grain.Plan) { k.whole = plan }

// reviewWith has a script stand for `terraform show`, during an apply that prints a secret.
func reviewWith(ctx context.Context, t *testing.T, script string, onceOutlined func()) *planKeeper {
	t.Helper()
	host := &planKeeper{onceOutlined: onceOutlined}
	r := newRun(&Runner{}, t.TempDir(), grain.Run{}, host)
	r.terraform.Path = "/bin/sh"
	r.work = &workdir{module: module.Module{Variables: map[string]module.Variable{"words": {Type: "list", Sensitive: true}}}}
	if err := os.WriteFile(filepath.Join(r.dir, "show"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	call := &standin.Call{Dir: r.dir, Environ: process.Environ{"TF_VAR_words": `["hunter2"]`}}
	if err := r.beginLateReview(ctx, call, planned{digest: "digest"}); err != nil {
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
	defer cancel()
	host := reviewWith(ctx, t, `echo '{"format_version": "1.2"}'`, cancel)
	if host.outlined.Digest != "digest" || host.whole.Digest != "digest" || !strings.Contains(string(host.whole.JSON), "format_version") {
		t.Errorf("it saved %+v and then %+v, with the log:\n%s", host.outlined, host.whole, &host.log)
	}
}

func TestAFailedReviewGivesNoInputAway(t *testing.T) {
	t.Parallel()
	log := reviewWith(t.Context(), t, "exit 1", func() {}).log.String()
	if !strings.Contains(log, "the word is ***") || !strings.Contains(log, "on record only as text") {
		t.Errorf("the log is:\n%s", log)
	}
}
