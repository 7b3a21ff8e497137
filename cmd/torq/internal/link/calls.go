package link

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/torq-env/torq/grain"
)

const (
	// patience is how long a claim waits at the server.
	patience = 25 * time.Second
	// silence is how long the server may think about a call.
	silence = time.Minute
)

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
		welcome, err := ask[grain.Welcome](ctx, l, request{name: "announce", silence: l.grace()}, self)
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
		lease, err = l.poll(ctx, requestID, min(patience, max(l.Beat(), time.Second)))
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

func (l *Link) poll(ctx context.Context, requestID string, patience time.Duration) (grain.Lease, error) {
	return ask[grain.Lease](ctx, l, request{name: "claim", silence: patience + l.grace()}, struct {
		Process   string        `json:"process"`
		RequestID string        `json:"request_id"`
		Patience  time.Duration `json:"patience"`
	}{l.Self.Process, requestID, patience})
}

// Renew extends a lease, and waits for a cancel.
func (l *Link) Renew(ctx context.Context, token string) (orders grain.Orders, err error) {
	reply, err := l.fetch(ctx, request{name: "renew", lease: token, silence: l.Beat() + l.grace()})
	if err == nil {
		err = json.Unmarshal(reply, &orders)
	}
	return orders, err
}

// ReadSnapshot streams one of the run's snapshots to read, which must check that it is whole.
func (l *Link) ReadSnapshot(ctx context.Context, token, digest string, read func(io.Reader) error) error {
	body, err := encode(digest)
	if err != nil {
		return err
	}
	return l.do(ctx, request{"snapshot", token, body, silence}, func(_ http.Header, archive io.Reader) error { return read(archive) })
}

// State returns nil, and no error, only where the server itself says that there is none.
func (l *Link) State(ctx context.Context, token string) ([]byte, error) {
	return l.fetch(ctx, request{name: "state", lease: token, silence: silence})
}

// PlanBundle returns the plan that was approved.
func (l *Link) PlanBundle(ctx context.Context, token string) ([]byte, error) {
	return l.fetch(ctx, request{name: "plan-bundle", lease: token, silence: silence})
}

// Files returns the files that a grain's applies have left.
func (l *Link) Files(ctx context.Context, token, name string) ([]byte, error) {
	body, err := encode(name)
	if err != nil {
		return nil, err
	}
	return l.fetch(ctx, request{"files", token, body, silence})
}

// Inheritance returns what an earlier environment left with a state.
func (l *Link) Inheritance(ctx context.Context, token, lineage string) (grain.Inheritance, error) {
	return question[grain.Inheritance](ctx, l, "inheritance", token, lineage)
}

// ClaimResources says what a state holds.
func (l *Link) ClaimResources(ctx context.Context, token string, claim grain.ResourceClaim) (grain.Holders, error) {
	return question[grain.Holders](ctx, l, "claim-resources", token, claim)
}

// KeepCode says which remote code the run fetched.
func (l *Link) KeepCode(ctx context.Context, token string, code grain.Code) ([]string, error) {
	return question[[]string](ctx, l, "keep-code", token, code)
}

// PutSnapshot uploads a package of that code.
func (l *Link) PutSnapshot(ctx context.Context, token, digest string, archive io.Reader) error {
	body := bytes.NewBufferString(digest)
	if _, err := body.ReadFrom(archive); err != nil {
		return grain.Refuse("read the package %.12s: %v", digest, err)
	}
	_, err := l.fetch(ctx, request{"put-snapshot", token, body.Bytes(), silence})
	return finalIfTooLarge("put-snapshot", err)
}

// PutState uploads a state. One that is too large to be taken stays on disk, so that is not final.
func (l *Link) PutState(ctx context.Context, token string, state []byte) error {
	_, err := l.fetch(ctx, request{"put-state", token, state, silence})
	return err
}

// Progress says what the run is doing.
func (l *Link) Progress(ctx context.Context, token string, progress grain.Progress) error {
	return tell(ctx, l, "progress", token, progress)
}

// AppendLog ships chunks of the run's log.
func (l *Link) AppendLog(ctx context.Context, token string, chunks []grain.LogChunk) error {
	return tell(ctx, l, "append-log", token, chunks)
}

// ClaimState asks to use the state that the run found.
func (l *Link) ClaimState(ctx context.Context, token string, claim grain.StateClaim) error {
	return tell(ctx, l, "claim-state", token, claim)
}

// SavePlan stores the run's plan.
func (l *Link) SavePlan(ctx context.Context, token string, plan grain.Plan) error {
	return tell(ctx, l, "save-plan", token, plan)
}

// BeginApply asks to change resources.
func (l *Link) BeginApply(ctx context.Context, token string, intent grain.Intent) error {
	return tell(ctx, l, "begin-apply", token, intent)
}

// Finish reports the run's result.
func (l *Link) Finish(ctx context.Context, token string, result grain.Result) error {
	return tell(ctx, l, "finish", token, result)
}

func tell[T any](ctx context.Context, l *Link, name, token string, message T) error {
	_, err := question[struct{}](ctx, l, name, token, message)
	return err
}

func question[Reply, Message any](ctx context.Context, l *Link, name, token string, message Message) (Reply, error) {
	reply, err := ask[Reply](ctx, l, request{name: name, lease: token, silence: silence}, message)
	return reply, finalIfTooLarge(name, err)
}

func finalIfTooLarge(name string, err error) error {
	if errors.Is(err, errTooLarge) {
		return grain.Refuse("%s: %v", name, err)
	}
	return err
}

// ask gives the zero value for an empty reply.
func ask[Reply, Message any](ctx context.Context, l *Link, r request, message Message) (reply Reply, err error) {
	if r.body, err = encode(message); err != nil {
		return reply, grain.Refuse("%s: the request cannot be written as JSON", r.name)
	}
	body, err := l.fetch(ctx, r)
	if body != nil && json.Unmarshal(body, &reply) != nil {
		// The decoder's error may quote the reply, which holds secrets.
		return *new(Reply), errors.New("the server's reply is not the JSON that was expected")
	}
	return reply, err
}

// encode leaves a value's JSON as it is spelled.
func encode[T any](message T) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(message)
	return body.Bytes(), err
}
