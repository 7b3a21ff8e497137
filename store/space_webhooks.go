package store

import (
	"errors"
	"time"
)

// Webhook is a receiver of a space's notifications.
type Webhook struct {
	ID, Space, Name, Format string
	// Events is empty for all.
	Events      []string
	Target      WebhookTarget
	DeliveredAt time.Time
	// LastError is empty unless the last try failed.
	LastError string
}

type WebhookTarget struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

func (t *Tx) Webhooks(space string) ([]Webhook, error) {
	return t.webhooks(`WHERE space = ? ORDER BY name`, space)
}

func (t *Tx) Webhook(space, name string) (Webhook, error) {
	return first(t.webhooks(`WHERE space = ? AND name = ?`, space, name))
}

func (t *Tx) WebhookByID(id string) (Webhook, error) { return first(t.webhooks(`WHERE id = ?`, id)) }

func (t *Tx) webhooks(where string, args ...any) ([]Webhook, error) {
	rows, err := allRecords[struct {
		Webhook
		Sealed []byte
	}](t, `SELECT id, space, name, format, events, target AS sealed, delivered_at, last_error FROM webhooks `+where, args...)
	webhooks := make([]Webhook, len(rows))
	for i, row := range rows {
		webhooks[i] = row.Webhook
		err = errors.Join(err, unsealJSON(t, place{"webhooks.target", row.ID}, row.Sealed, &webhooks[i].Target))
	}
	return webhooks, err
}

// Subscribers lists the ids of the webhooks that want an event, whose name has no quote or percent sign.
// It unseals nothing, so that a damaged webhook cannot stop an environment.
func (t *Tx) Subscribers(space, event string) ([]string, error) {
	return all[string](t, `SELECT id FROM webhooks WHERE space = ? AND (events = '[]' OR events LIKE ?)`, space, `%"`+event+`"%`)
}

func (t *Tx) AddWebhook(w Webhook) error {
	target := sealJSON(t, place{"webhooks.target", w.ID}, w.Target)
	return t.exec(`INSERT INTO webhooks (id, space, name, format, events, target) VALUES (?, ?, ?, ?, ?, ?)`,
		w.ID, w.Space, w.Name, w.Format, w.Events, target)
}

// SetDelivery records how the last try went.
func (t *Tx) SetDelivery(w Webhook) error {
	if w.LastError != "" {
		return t.exec(`UPDATE webhooks SET last_error = ? WHERE id = ?`, w.LastError, w.ID)
	}
	return t.exec(`UPDATE webhooks SET last_error = '', delivered_at = ? WHERE id = ?`, w.DeliveredAt, w.ID)
}

func (t *Tx) RemoveWebhook(id string) error { return t.exec(`DELETE FROM webhooks WHERE id = ?`, id) }

// SetExpiryWarning replaces the time at which to say that an environment expires soon.
func (t *Tx) SetExpiryWarning(envID string, due time.Time) error {
	return t.exec(`INSERT INTO expiry_warnings (environment_id, due_at) VALUES (?, ?)
		ON CONFLICT (environment_id) DO UPDATE SET due_at = excluded.due_at`, envID, due)
}

// HasDueWarning reports whether an expiry warning is due, which spares the sweep a write.
func (t *Tx) HasDueWarning(now time.Time) (bool, error) {
	return get[bool](t, `SELECT EXISTS (SELECT 1 FROM expiry_warnings WHERE due_at <= ?)`, now)
}

// TakeDueWarnings removes the warnings that are due, and returns their environments' ids.
func (t *Tx) TakeDueWarnings(now time.Time) ([]string, error) {
	return all[string](t, `DELETE FROM expiry_warnings WHERE due_at <= ? RETURNING environment_id`, now)
}
