package engine

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/riverqueue/river"

	"github.com/torq-env/torq/engine/internal/webhook"
	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/store"
)

const (
	// deliveryTries span about eleven hours, since River waits n⁴ seconds after the nth.
	deliveryTries = 12
	// longestWarning bounds how long before an expiry it is announced.
	longestWarning = 24 * time.Hour
)

var statusEvents = map[lifecycle.Status]webhook.Event{
	lifecycle.Active: webhook.Active, lifecycle.Failed: webhook.Failed, lifecycle.Ended: webhook.Ended, lifecycle.EndFailed: webhook.TeardownFailed,
}

// announce queues the messages that a saved change calls for.
func (e *Engine) announce(ev event, was priorState) (err error) {
	state, gates := ev.env.State, waitingDigests(&ev.env.State)
	for i := 0; i < len(state.Instances) && len(gates) > 0; i++ {
		in := &state.Instances[i]
		if digest := gates[in.Name]; digest != "" && digest != was.gates[in.Name] {
			err = errors.Join(err, e.notify(ev, webhook.ApprovalNeeded, webhook.Grain{Name: in.Name, PlanDigest: digest}))
		}
	}
	if kind, ok := statusEvents[state.Status]; ok && state.Status != was.status {
		err = errors.Join(err, e.notify(ev, kind))
	}
	if at := state.ExpiresAt; !at.IsZero() && !at.Equal(was.expiresAt) {
		// A share of the time that is left suits a life of minutes as well as one of weeks.
		err = errors.Join(err, ev.tx.SetExpiryWarning(ev.env.ID, at.Add(-min(at.Sub(ev.now)/4, longestWarning))))
	}
	return err
}

// notify queues a message for each webhook that wants it, in the event's transaction.
func (e *Engine) notify(ev event, kind webhook.Event, grains ...webhook.Grain) error {
	subscribers, err := ev.tx.Subscribers(ev.env.Space, string(kind))
	for _, id := range subscribers {
		message := webhook.Message{ID: newMessageID(), Event: kind, At: ev.now, Space: ev.env.Space, Environment: e.webhookEnvironment(ev.env), Grains: grains}
		err = errors.Join(err, ev.tx.Enqueue(e.jobs, deliveryJob{id, message}))
	}
	return err
}

func newMessageID() string { return "msg_" + store.NewID() + store.NewID() }

func (e *Engine) webhookEnvironment(env *store.Environment) webhook.Environment {
	subject := webhook.Environment{
		ID: env.ID, Name: env.Name, Blueprint: env.Blueprint, Owner: env.Owner, Sequence: env.Sequence,
		Status: string(env.State.Status), Reason: env.State.Reason,
		URL: e.config.PublicURL + "/spaces/" + url.PathEscape(env.Space) + "/environments/" + env.ID,
	}
	if subject.Reason != "" && subject.Reason == env.State.OutputsError {
		// A template's error may quote a value.
		subject.Reason = "its outputs could not be rendered"
	}
	if at := env.State.ExpiresAt; !at.IsZero() {
		subject.ExpiresAt = &at
	}
	return subject
}

// warnOfExpiry announces the expiries that are near, unless it is too late to extend them.
func (e *Engine) warnOfExpiry(ctx context.Context) error {
	now, due := e.now(), false
	err := e.store.Read(ctx, func(tx *store.Tx) (err error) {
		due, err = tx.HasDueWarning(now)
		return err
	})
	if !due {
		return err
	}
	return e.store.Write(ctx, func(tx *store.Tx) error {
		ids, err := tx.TakeDueWarnings(now)
		for i := 0; i < len(ids) && err == nil; i++ {
			ev := event{tx: tx, now: now}
			if ev.env, err = tx.Environment(ids[i]); err == nil && ev.env.State.EndMode == "" && now.Before(ev.env.State.ExpiresAt) {
				err = e.notify(ev, webhook.ExpiringSoon)
			}
		}
		return err
	})
}

// deliveryJob names its webhook by id, since a job's arguments are not sealed.
type deliveryJob struct {
	Webhook string          `json:"webhook"`
	Message webhook.Message `json:"message"`
}

func (deliveryJob) Kind() string                 { return "delivery" }
func (deliveryJob) InsertOpts() river.InsertOpts { return river.InsertOpts{MaxAttempts: deliveryTries} }

func (e *Engine) workDelivery(ctx context.Context, job *river.Job[deliveryJob]) error {
	var hook store.Webhook
	err := e.store.Read(ctx, func(tx *store.Tx) (err error) {
		hook, err = tx.WebhookByID(job.Args.Webhook)
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if err := e.deliver(ctx, &hook, job.Args.Message); err != nil || hook.LastError == "" {
		return err
	}
	e.metrics.failedDeliveries.Inc()
	e.config.Log.Warn("cannot deliver a notification", "space", hook.Space, "webhook", hook.Name, "id", job.Args.Message.ID,
		"tries_left", job.MaxAttempts-job.Attempt, "error", hook.LastError)
	return errors.New(hook.LastError)
}

// deliver tries once, and records how that went, in hook too. The receiver's failure is not its error.
func (e *Engine) deliver(ctx context.Context, hook *store.Webhook, message webhook.Message) error {
	receiver := webhook.Receiver{URL: hook.Target.URL, Secret: hook.Target.Secret, Format: hook.Format}
	switch err := receiver.Send(ctx, message, e.now()); {
	case err == nil:
		hook.DeliveredAt, hook.LastError = e.now(), ""
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		hook.LastError = err.Error()
	}
	return e.store.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error { return tx.SetDelivery(*hook) })
}
