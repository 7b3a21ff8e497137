package notify

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/validate"
	"github.com/torq-env/torq/engine/notify/webhook"
	"github.com/torq-env/torq/store"
)

// Webhook is a webhook as admins see it. It has only the Host of its URL, whose path may be a secret.
type Webhook struct {
	Name, Host, Format string
	Events             []string
	DeliveredAt        time.Time
	// LastError is empty unless the last try failed.
	LastError string
}

// WebhookRequest asks for notifications. Only Name and URL are required.
type WebhookRequest struct {
	Name, URL, Format, Secret string
	Events                    []string
}

// AddWebhook adds a webhook to the caller's space. It returns the signing secret, if it made one.
func (s *Service) AddWebhook(ctx context.Context, caller access.Caller, request WebhookRequest) (newSecret string, err error) {
	if request.Secret == "" {
		newSecret = webhook.NewSecret()
	}
	hook := store.Webhook{
		ID: store.NewID(), Space: caller.Space, Name: request.Name, Format: cmp.Or(request.Format, webhook.JSON),
		Events: slices.Compact(slices.Sorted(slices.Values(request.Events))),
		Target: store.WebhookTarget{URL: request.URL, Secret: cmp.Or(request.Secret, newSecret)},
	}
	return newSecret, s.DB.Administer(ctx, caller, access.AuditAction{Action: "webhook_added", Target: hook.Name}, func(tx *store.Tx) error {
		if err := checkWebhook(hook); err != nil {
			return err
		}
		if _, err := tx.Webhook(hook.Space, hook.Name); !errors.Is(err, store.ErrNotFound) {
			return cmp.Or(err, fault.New(fault.ErrRefused, "there is a webhook %q already; remove it first, or choose another name", hook.Name))
		}
		return tx.AddWebhook(hook)
	})
}

func checkWebhook(hook store.Webhook) error {
	_, urlErr := webhook.Host(hook.Target.URL)
	_, secretErr := webhook.Key(hook.Target.Secret)
	errs := []error{validate.Name("a webhook", hook.Name), fault.InField("url", urlErr), fault.InField("secret", secretErr)}
	if hook.Format != webhook.JSON && hook.Format != webhook.Slack {
		errs = append(errs, fault.Field("format", "%q is no format; use %s or %s", hook.Format, webhook.JSON, webhook.Slack))
	}
	for _, name := range hook.Events {
		if known := WebhookEvents(); !slices.Contains(known, name) {
			errs = append(errs, fault.Field("events", "%q is no event; there are: %s", name, strings.Join(known, ", ")))
		}
	}
	return errors.Join(errs...)
}

func WebhookEvents() []string {
	names := make([]string, len(webhook.Events))
	for i, name := range webhook.Events {
		names[i] = string(name)
	}
	return names
}

func (s *Service) Webhooks(ctx context.Context, caller access.Caller) ([]Webhook, error) {
	hooks, err := access.ReadAs(ctx, s.DB, caller, access.Admin, func(tx *store.Tx) ([]store.Webhook, error) { return tx.Webhooks(caller.Space) })
	views := make([]Webhook, len(hooks))
	for i, hook := range hooks {
		views[i] = webhookView(hook)
	}
	return views, err
}

// RemoveWebhook removes a webhook, and drops the messages that wait for it.
func (s *Service) RemoveWebhook(ctx context.Context, caller access.Caller, name string) error {
	return s.DB.Administer(ctx, caller, access.AuditAction{Action: "webhook_removed", Target: name}, func(tx *store.Tx) error {
		hook, err := findWebhook(tx, caller.Space, name)
		if err != nil {
			return err
		}
		return tx.RemoveWebhook(hook.ID)
	})
}

// TestWebhook sends a test message at once, with no retry. LastError says how that went.
func (s *Service) TestWebhook(ctx context.Context, caller access.Caller, name string) (Webhook, error) {
	hook, err := access.ReadAs(ctx, s.DB, caller, access.Admin, func(tx *store.Tx) (store.Webhook, error) {
		return findWebhook(tx, caller.Space, name)
	})
	if err != nil {
		return Webhook{}, err
	}
	err = s.deliver(ctx, &hook, webhook.Message{ID: newMessageID(), Event: webhook.Test, At: s.DB.Now(), Space: caller.Space})
	return webhookView(hook), err
}

func findWebhook(tx *store.Tx, space, name string) (store.Webhook, error) {
	hook, err := tx.Webhook(space, name)
	return hook, access.NotFound(err, "webhook", name, "webhook")
}

func webhookView(hook store.Webhook) Webhook {
	// The URL was checked on its way in.
	host, _ := webhook.Host(hook.Target.URL)
	return Webhook{Name: hook.Name, Host: host, Format: hook.Format, Events: hook.Events, DeliveredAt: hook.DeliveredAt, LastError: hook.LastError}
}
