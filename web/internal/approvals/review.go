package approvals

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/engine/overview"
	"github.com/torq-env/torq/web/internal/logtext"
	"github.com/torq-env/torq/web/internal/plandiff"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

// Every change is listed. The first maxOpen are expanded, and past maxDetailed the values are only in the plan's text.
const maxOpen, maxDetailed = 20, 500

type review struct {
	env      overview.Overview
	grain    string
	plan     gates.Plan
	shown    plandiff.Plan
	question gates.Question
	form     ui.Form
}

func readReview(r *site.Request) (v review, err error) {
	v.grain = r.Query("grain")
	if v.env, err = r.Engine.Overviews.Get(r.Context(), r.Caller, r.PathValue("id")); err != nil {
		return v, err
	}
	if v.plan, err = r.Engine.Gates.Plan(r.Context(), r.Caller, v.env.ID, v.grain); err != nil {
		return v, err
	}
	if at := slices.IndexFunc(v.env.Questions, func(q gates.Question) bool { return q.Grain == v.grain }); at >= 0 {
		v.question = v.env.Questions[at]
	}
	var kind string
	if at := slices.IndexFunc(v.env.Grains, func(g envs.Grain) bool { return g.Name == v.grain }); at >= 0 {
		kind = v.env.Grains[at].Kind
	}
	v.shown, err = plandiff.For(kind, v.plan)
	return v, err
}

func (v review) title() string {
	switch v.plan.Gate {
	case gates.StartGate:
		return "Start of " + v.grain
	case gates.RemovalGate:
		return "Removal of " + v.grain
	}
	return "Plan of " + v.grain
}

func (v review) waiting() bool { return v.plan.Waiting && v.question.Grain != "" }

// grainStatus is the grain's status and reason, which is where a rejection shows.
func (v review) grainStatus() string {
	for _, g := range v.env.Grains {
		if g.Name == v.grain {
			why, _, _ := strings.Cut(ui.Reword(logtext.Plain(g.Reason)), "\n")
			return strings.TrimSuffix(strings.ReplaceAll(g.Status, "_", " ")+": "+why, ": ")
		}
	}
	return "no longer a part of the environment"
}

// isEmpty is true of a plan that changes nothing. One that waits with only a text, as a forecast may, must be read.
func (v review) isEmpty() bool {
	return v.plan.Gate == gates.PlanGate && len(v.shown.Resources) == 0 && (!v.shown.HasText() || !v.waiting())
}

func countActions(resources []plandiff.Resource) map[string]int {
	counts := map[string]int{}
	for _, resource := range resources {
		counts[resource.Action]++
	}
	return counts
}

func showReview(r *site.Request) error {
	v, err := readReview(r)
	if err != nil {
		return err
	}
	return r.Page(http.StatusOK, frame(v.title()), reviewPage(v))
}

func showText(r *site.Request) error {
	plan, err := r.Engine.Gates.Plan(r.Context(), r.Caller, r.PathValue("id"), r.Query("grain"))
	if err != nil {
		return err
	} else if plan.Digest != r.Query("digest") {
		return status.Errorf(http.StatusConflict, "the plan has changed since you opened it; go back and reload the review")
	}
	r.Writer.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, err = io.WriteString(r.Writer, logtext.Plain(plan.Text))
	return err
}

func answer(r *site.Request) error {
	decide, known := map[string]func(context.Context, access.Caller, string, gates.Answer) (envs.Environment, error){
		"approve": r.Engine.Gates.Approve, "reject": r.Engine.Gates.Reject,
	}[r.PostForm.Get("verdict")]
	verdict := gates.Answer{
		Grain: r.Query("grain"), Digest: r.PostForm.Get("digest"),
		Comment: r.Text("comment"),
	}
	// To the engine, no digest means whichever plan waits.
	if !known || verdict.Digest == "" {
		return status.Errorf(http.StatusBadRequest, "an answer needs the verdict approve or reject, and the plan's digest; reload the review")
	}
	env, refusal := decide(r.Context(), r.Caller, r.PathValue("id"), verdict)
	if refusal == nil {
		return r.Redirect(withGrain(r.Path("environments", env.ID), verdict.Grain))
	} else if !site.IsFormError(refusal) {
		return refusal
	}
	v, err := readReview(r)
	if errors.Is(err, fault.ErrNotFound) {
		return refusal
	} else if err != nil {
		return err
	}
	v.form = r.Typed(refusal)
	if v.waiting() && v.plan.Digest != verdict.Digest {
		v.form.Problem = "This has changed since you opened it, so your answer was not taken and nothing was applied. " +
			"What waits now is below; read it again."
	}
	return r.Page(site.Status(refusal), frame(v.title()), reviewPage(v))
}

// split sorts rows into those that change and those that stay.
func split(rows []plandiff.Row) (changed, same []plandiff.Row) {
	for _, row := range rows {
		if row.Changed {
			changed = append(changed, row)
		} else {
			same = append(same, row)
		}
	}
	return changed, same
}
