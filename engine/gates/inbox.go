package gates

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// maxInbox bounds the questions in an inbox, since a plan is decrypted for each.
const maxInbox = 200

// Question is what waits at a grain's gate, as one caller sees it.
type Question struct {
	EnvironmentID, Environment, Blueprint, Owner string
	Grain, Digest                                string
	Since                                        time.Time
	Gate                                         Gate
	// Message has the blueprint's words, if any, at a StartGate.
	Message string
	// Changes counts the plan's changes by action. Only the inbox sets it, and Since.
	Changes map[string]int
	// Refusal says why the caller may not approve, and is empty if they may.
	Refusal   string
	MayReject bool
}

// Inbox is what waits for approval in a space, from the oldest environment on.
type Inbox struct {
	Questions []Question
	// More is true if there are too many to list them all.
	More bool
}

// Inbox returns what waits in the caller's space, whether or not they may answer.
func (s *Service) Inbox(ctx context.Context, caller access.Caller) (Inbox, error) {
	return access.ReadAs(ctx, s.DB, caller, access.Viewer, func(tx *store.Tx) (inbox Inbox, err error) {
		ids, err := tx.EnvironmentsAtGates(caller.Space, maxInbox+1)
		for _, id := range ids {
			env, err := tx.Environment(id)
			if err != nil {
				return inbox, err
			}
			questions, err := WaitingQuestions(event.Event{Tx: tx, Env: env, Now: s.DB.Now()}, caller)
			if err != nil {
				return inbox, err
			}
			for _, question := range questions {
				if len(inbox.Questions) == maxInbox {
					inbox.More = true
					return inbox, nil
				}
				if err := question.addDetails(tx, env); err != nil {
					return inbox, err
				}
				inbox.Questions = append(inbox.Questions, question)
			}
		}
		return inbox, err
	})
}

func (q *Question) addDetails(tx *store.Tx, env *store.Environment) (err error) {
	if q.Since, err = tx.AtGateSince(env.ID, q.Grain); err != nil || q.Gate == StartGate {
		return err
	}
	changes, err := waitingChanges(event.Event{Tx: tx, Env: env}, env.State.Instance(q.Grain))
	q.Changes = map[string]int{}
	for _, change := range changes {
		q.Changes[change.Action]++
	}
	return err
}

// waitingChanges returns the changes of the plans at a grain's gate, without reading the whole plans.
func waitingChanges(ev event.Event, in *lifecycle.Instance) (all []Change, err error) {
	if in.Leaving() {
		plan, err := planOf(ev, in)
		return plan.Changes, err
	} else if !in.Units {
		return ev.Tx.NewestChanges(ev.Env.InstanceID(in.Name))
	}
	for _, unit := range ev.Env.State.Graph().UnitsAtGate(in) {
		changes, err := ev.Tx.NewestChanges(ev.Env.InstanceID(unit.Name))
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		all = append(all, changes...)
	}
	return all, nil
}

// WaitingQuestions lists what waits for approval in an environment, and whether the caller may answer each.
func WaitingQuestions(ev event.Event, caller access.Caller) (questions []Question, err error) {
	env := ev.Env
	graph := env.State.Graph()
	for _, in := range graph.WithLeaving("") {
		if !graph.AwaitsApproval(in) {
			continue
		}
		question := Question{
			EnvironmentID: env.ID, Environment: env.Name, Blueprint: env.Blueprint, Owner: env.Owner,
			Grain: in.Name, Digest: graph.DisplayStatus(in).Digest,
		}
		if in.Leaving() {
			question.Gate = RemovalGate
		} else if len(in.Approvals) > 0 {
			question.Gate, question.Message = StartGate, in.Approvals[0].Question
		}
		role := caller.NeedTo("approving", access.Developer)
		refusal := cmp.Or(role, checkApprover(ev, caller, in))
		if errors.Is(refusal, fault.ErrForbidden) {
			question.Refusal = refusal.Error()
		} else if refusal != nil {
			return nil, refusal
		}
		question.MayReject = refusal == nil || role == nil && caller.Owns(env)
		questions = append(questions, question)
	}
	return questions, nil
}
