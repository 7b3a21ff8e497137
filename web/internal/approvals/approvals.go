// Package approvals is the inbox, and the page where a plan is reviewed.
//
// A review page is not live. Its form carries the digest of the plan that it shows, so an answer applies only to that
// plan.
package approvals

import (
	"net/http"
	"net/url"

	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func Mount(s *site.Site) {
	const plan = "/spaces/{space}/environments/{id}/plan"
	s.Handle("GET /spaces/{space}/approvals", showInbox)
	s.Handle("GET "+plan, showReview)
	s.Handle("GET "+plan+".txt", showText)
	s.Handle("POST "+plan, answer)
}

func frame(title string) ui.Page {
	return ui.Page{Title: title, Section: "approvals", Styles: []string{"approvals.css"}}
}

func withGrain(path, grain string) string { return path + "?grain=" + url.QueryEscape(grain) }

func showInbox(r *site.Request) error {
	inbox, err := r.Engine.Gates.Inbox(r.Context(), r.Caller)
	if err != nil {
		return err
	}
	var mine, others []gates.Question
	for _, question := range inbox.Questions {
		if !ui.Matches(r.Query("q"), question.Environment, question.Grain, question.Blueprint, question.Owner) {
			continue
		} else if question.Refusal == "" {
			mine = append(mine, question)
		} else {
			others = append(others, question)
		}
	}
	return r.Page(http.StatusOK, frame("Approvals"), inboxPage(mine, others, inbox))
}

// action is how a kind of change is shown.
type action struct{ name, sign, tone string }

// actions has the most harmful first.
var actions = []action{
	{"destroy", "−", "danger"}, {"replace", "±", "danger"}, {"forget", "×", "warning"}, {"import", "←", "info"},
	{"update", "~", "warning"}, {"create", "+", "success"}, {"move", "→", "info"}, {"output", "=", "neutral"},
	{"run", "$", "warning"},
}

func actionNamed(name string) action {
	for _, known := range actions {
		if known.name == name {
			return known
		}
	}
	return action{name, "·", "neutral"}
}
