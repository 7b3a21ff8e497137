package link

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
)

// silence is how long the server may think about a call.
const silence = time.Minute

// Beat is how often a lease, or the process's presence, is renewed.
func (l *Link) Beat() time.Duration { return min(time.Duration(l.lease.Load())/3, 20*time.Second) }

// grace is how late a reply may be, for there to be time left in a lease to ask another server.
func (l *Link) grace() time.Duration { return max(l.Beat()/2, 5*time.Second) }

// Announce says that the process is there. It asks each server, until one accepts. If none does,
// a rejection or a refusal counts for more than a server that is away.
func (l *Link) Announce(ctx context.Context) (grain.Welcome, error) { return l.announce(ctx, false) }

// Drain has the servers give the process no more runs.
func (l *Link) Drain(ctx context.Context) error {
	l.draining.Store(true)
	_, err := l.Announce(ctx)
	return err
}

// Leave says that the process is gone.
func (l *Link) Leave(ctx context.Context) error {
	_, err := l.announce(ctx, true)
	return err
}

func (l *Link) announce(ctx context.Context, gone bool) (_ grain.Welcome, failure error) {
	self := l.Self
	self.Draining, self.Gone = l.draining.Load(), gone
	for range l.Servers() {
		welcome, err := protocol.Announce.Ask(ctx, sender{l, "", l.grace()}, self)
		if err == nil {
			l.lease.Store(int64(welcome.Lease))
			return welcome, nil
		} else if !Unwelcome(failure) {
			failure = err
		}
	}
	return grain.Welcome{}, failure
}

// Unwelcome is true for a failure of Announce that only the agent's operator can mend.
func Unwelcome(err error) bool {
	var refusal *grain.Refusal
	return errors.Is(err, ErrRejected) || errors.As(err, &refusal)
}

// Claim waits for a run.
func (l *Link) Claim(ctx context.Context, requestID string) (lease grain.Lease, err error) {
	for lease.Token == "" && err == nil {
		// A reply that never arrives is asked for again while its lease still holds.
		lease, err = l.poll(ctx, requestID, min(protocol.MaxPoll, max(l.Beat(), time.Second)))
	}
	return lease, err
}

// Withdraw ends a claim, and returns the lease that it was given, if any. Once the process is known to
// drain, no claim that is still on its way can be given another.
func (l *Link) Withdraw(ctx context.Context, requestID string) (grain.Lease, error) {
	if err := l.Drain(ctx); err != nil {
		return grain.Lease{}, err
	}
	return l.poll(ctx, requestID, 0)
}

func (l *Link) poll(ctx context.Context, requestID string, timeout time.Duration) (grain.Lease, error) {
	request := protocol.ClaimRequest{Process: l.Self.Process, RequestID: requestID, Timeout: timeout}
	return protocol.Claim.Ask(ctx, sender{l, "", timeout + l.grace()}, request)
}

// ReadSnapshot streams one of the run's snapshots to read, which must check that it is whole.
func (l *Link) ReadSnapshot(ctx context.Context, token, digest string, read func(io.Reader) error) error {
	body, err := protocol.Encode(digest)
	if err != nil {
		return err
	}
	return l.do(ctx, request{protocol.SnapshotCall, token, body, silence}, func(_ http.Header, archive io.Reader) error { return read(archive) })
}

// Send makes a call about the run that the token leases.
func (l *Link) Send(ctx context.Context, token string, exchange protocol.Exchange) error {
	if exchange.Info() == protocol.Renew.Info {
		return sender{l, token, l.Beat() + l.grace()}.Send(ctx, exchange)
	}
	return sender{l, token, silence}.Send(ctx, exchange)
}

// sender makes calls under one lease, or none.
type sender struct {
	link    *Link
	token   string
	silence time.Duration
}

func (s sender) Send(ctx context.Context, exchange protocol.Exchange) error {
	call := exchange.Info()
	body, err := exchange.EncodeRequest()
	if err != nil {
		return grain.Refuse("%s: the request cannot be written: %v", call.Name, err)
	}
	reply, err := s.link.fetch(ctx, request{call.Name, s.token, body, s.silence})
	// A state that is too large stays on disk, so that is not final.
	if errors.Is(err, errTooLarge) && call != protocol.PutState.Info {
		return grain.Refuse("%s: %v", call.Name, err)
	} else if err != nil {
		return err
	}
	return exchange.DecodeReply(reply)
}
