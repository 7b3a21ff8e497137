package environments

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/updates"
	"github.com/torq-env/torq/web/internal/site"
)

const maxRevisions = 4

func showRevisions(r *site.Request) error {
	p, err := readPage(r, r.PathValue("id"))
	if err != nil {
		return err
	}
	return r.Page(http.StatusOK, frame("Revisions of "+p.Name), revisionsPage(p))
}

func rollBack(r *site.Request) error {
	// To the engine, 0 means whichever was last active.
	to, err := strconv.Atoi(r.PostForm.Get("to"))
	if err != nil || to < 1 {
		return status.Errorf(http.StatusBadRequest, "a rollback needs the number of a revision; choose one on the environment's page")
	}
	env, err := r.Engine.Updates.Rollback(r.Context(), r.Caller, r.PathValue("id"), to, consent(r))
	if removals, ok := errors.AsType[*updates.RemovalError](err); ok {
		return removal{grains: removals.Grains, to: to}.ask(r)
	} else if err != nil {
		return showRefusal(r, err)
	}
	return r.Redirect(locationOf(r, env.ID).link())
}

// lastGood is the newest revision before the present that was active, or else zero.
func (p page) lastGood() envs.Revision {
	return find(p.revisions, func(r envs.Revision) bool { return r.Good && r.Number < p.Revision })
}

// changeUnderWay describes the running update, rollback or fix, or is empty.
func (p page) changeUnderWay() string {
	switch {
	case p.Change == "" || p.Status != "updating" && p.Status != "awaiting_approval":
		return ""
	case p.Change == "fix":
		return "Fixing drift: the grains that differ are applied again."
	case p.Change == "rollback":
		return fmt.Sprintf("Rolling %s, as revision %d.", p.revisions[0].Summary, p.revisions[0].Number)
	}
	return fmt.Sprintf("Updating to revision %d: %s.", p.revisions[0].Number, p.revisions[0].Summary)
}
