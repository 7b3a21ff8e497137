package store

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	outboxSize = 4096
	// heartbeat is how often a listener tries its connection, and reads the clock.
	heartbeat = 5 * time.Second
	// notifyInterval is the pause after a notification, so that a busy server sends many topics at once.
	notifyInterval = 20 * time.Millisecond
	// reconnectDelay is the pause before a listener connects again.
	reconnectDelay = 500 * time.Millisecond
)

// Publish queues a topic for Relay to send to the other servers. It never blocks, and may drop the topic.
func (s *Store) Publish(topic string) {
	if s.postgres == nil {
		return
	}
	select {
	case s.postgres.outbox <- topic:
	default:
	}
}

// Relay sends the topics of Publish, and calls receive with those of the other servers, until ctx ends.
func (s *Store) Relay(ctx context.Context, receive func(topic string)) {
	if s.postgres == nil {
		return
	}
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() { s.sendTopics(ctx) })
	for ctx.Err() == nil {
		s.postgres.listen(ctx, receive)
		select {
		case <-time.After(reconnectDelay):
		case <-ctx.Done():
		}
	}
}

// sendTopics notifies outside the transactions that caused the topics, since PostgreSQL serializes commits that NOTIFY.
func (s *Store) sendTopics(ctx context.Context) {
	p := s.postgres
	for {
		select {
		case topic := <-p.outbox:
			topics := []string{topic}
			for range len(p.outbox) {
				topics = append(topics, <-p.outbox)
			}
			slices.Sort(topics)
			_, _ = s.readers.ExecContext(ctx, `SELECT pg_notify('torq', $1 || ' ' || topic) FROM unnest($2::text[]) topic`,
				p.id, slices.Compact(topics))
			time.Sleep(notifyInterval)
		case <-ctx.Done():
			return
		}
	}
}

// listen returns when its connection fails. It reports no error, since failing transactions already report the outage.
func (p *postgres) listen(ctx context.Context, receive func(topic string)) {
	conn, err := p.connect(ctx)
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	for _, err = conn.Exec(ctx, `LISTEN torq`); err == nil; {
		err = p.listenUntilHeartbeat(ctx, conn, receive)
	}
}

func (p *postgres) listenUntilHeartbeat(ctx context.Context, conn *pgx.Conn, receive func(topic string)) error {
	beat, cancel := context.WithTimeout(ctx, heartbeat)
	defer cancel()
	var now time.Time
	if err := conn.QueryRow(beat, `SELECT clock_timestamp()`).Scan(&now); err != nil {
		return err
	}
	p.clock.set(now)
	for {
		notification, err := conn.WaitForNotification(beat)
		if err != nil && beat.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return err
		}
		if sender, topic, _ := strings.Cut(notification.Payload, " "); sender != p.id {
			receive(topic)
		}
	}
}
