package envs

import (
	"context"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/store"
)

// Event is an entry of an environment's history.
type Event = store.Event

// History returns what has happened to an environment, oldest first.
func (s *Service) History(ctx context.Context, caller access.Caller, ref string) ([]Event, error) {
	return View(ctx, s.DB, caller, ref, func(ev event.Event) ([]Event, error) { return ev.Tx.Events(ev.Env.ID) })
}

// maxRunsShown bounds the list for a teardown that has been failing for weeks.
const maxRunsShown = 20

// Run is one piece of an agent's work on a grain, such as a deploy or a destroy. Its times are zero until they have come.
type Run struct {
	ID, Action, Agent string
	// Outcome is empty while it is open, and if it was closed without a report.
	Outcome                      string
	QueuedAt, StartedAt, EndedAt time.Time
	Steps                        []Step
}

// Step is a part of a run: a hook, a command, init, plan, apply and the like.
type Step struct {
	Name               string
	StartedAt, EndedAt time.Time
}

// Runs returns a grain's last runs, newest first.
func (s *Service) Runs(ctx context.Context, caller access.Caller, ref, name string) ([]Run, error) {
	return View(ctx, s.DB, caller, ref, func(ev event.Event) (runs []Run, err error) {
		if _, err := event.FindInstance(ev.Env, name); err != nil {
			return nil, err
		}
		stored, err := ev.Tx.TimedRuns(ev.Env.InstanceID(name), maxRunsShown)
		for _, run := range stored {
			runs = append(runs, runView(run))
		}
		return runs, err
	})
}

func runView(run store.TimedRun) Run {
	view := Run{
		ID: run.ID, Action: string(run.Action), Agent: run.Agent, Outcome: string(run.Outcome),
		QueuedAt: run.QueuedAt, StartedAt: run.ClaimedAt, EndedAt: run.ClosedAt, Steps: make([]Step, len(run.Steps)),
	}
	end := run.ClosedAt
	for i := len(run.Steps) - 1; i >= 0; i-- {
		start := run.ClaimedAt.Add(run.Steps[i].After)
		// The server's times are rounded, and a repeated claim moves the run's start.
		if !end.IsZero() && start.After(end) {
			start = end
		}
		view.Steps[i], end = Step{run.Steps[i].Name, start, end}, start
	}
	return view
}

// Revision says who changed an environment, and what they changed.
type Revision = store.RevisionEntry

// Revisions lists an environment's revisions, oldest first.
func (s *Service) Revisions(ctx context.Context, caller access.Caller, ref string) ([]Revision, error) {
	return View(ctx, s.DB, caller, ref, func(ev event.Event) ([]Revision, error) { return ev.Tx.Revisions(ev.Env.ID) })
}
