package agentapi

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/grain"
)

const (
	maxRequest = 16 << 20
	// maxPlan has room for a bundle in base64, and for the plan as JSON and as text.
	maxPlan = 3 * grain.MaxFileSize
	// maxState is past the limit for a state, since the engine keeps a larger one for recovery.
	maxState = 2 * grain.MaxFileSize
	// maxPoll is short of the time after which proxies cut a silent request.
	maxPoll = 25 * time.Second
)

// errUnreadable never quotes the request, which holds secrets.
var errUnreadable = errors.New("the request is cut short, or is not what this call takes")

type session = engine.AgentSession

// call is one request of a known agent.
type call struct {
	session *session
	lease   string
	w       http.ResponseWriter
	r       *http.Request
}

var calls = map[string]func(call) error{
	"announce":        announce,
	"claim":           claim,
	"renew":           renew,
	"snapshot":        snapshot,
	"state":           download((*session).State),
	"plan-bundle":     download((*session).PlanBundle),
	"progress":        report(maxRequest, (*session).Progress),
	"append-log":      report(maxRequest, (*session).AppendLog),
	"claim-state":     report(maxRequest, (*session).ClaimState),
	"save-plan":       report(maxPlan, (*session).SavePlan),
	"files":           files,
	"inheritance":     question((*session).Inheritance),
	"claim-resources": question((*session).ClaimResources),
	"keep-code":       question((*session).KeepCode),
	"put-snapshot":    putSnapshot,
	"begin-apply":     report(grain.MaxFileSize, (*session).BeginApply),
	"put-state":       putState,
	// A result holds outputs, which may be as large as the state that they are from.
	"finish": report(grain.MaxFileSize, (*session).Finish),
}

func announce(c call) error {
	presence, err := decode[grain.Presence](c, maxRequest)
	if err != nil {
		return err
	}
	welcome, err := c.session.Announce(c.r.Context(), presence)
	return reply(c, welcome, err)
}

func claim(c call) error {
	request, err := decode[struct {
		Process   string        `json:"process"`
		RequestID string        `json:"request_id"`
		Patience  time.Duration `json:"patience"`
	}](c, maxRequest)
	if err != nil {
		return err
	}
	lease, err := c.session.Poll(c.r.Context(), request.Process, request.RequestID, min(request.Patience, maxPoll))
	if err == nil && lease.Token == "" {
		return c.send(nil, nil)
	}
	return reply(c, lease, err)
}

func renew(c call) error {
	orders, err := c.session.Renew(c.r.Context(), c.lease)
	return reply(c, orders, err)
}

func snapshot(c call) error {
	digest, err := decode[string](c, maxRequest)
	if err != nil {
		return err
	}
	archive, err := c.session.Snapshot(c.r.Context(), c.lease, digest)
	if err != nil {
		return err
	}
	defer archive.Close()
	c.w.Header().Set("Content-Type", "application/octet-stream")
	// The agent checks the digest, and so notices one that is cut short.
	_, err = io.Copy(c.w, archive)
	return err
}

func putState(c call) error {
	state, err := c.read(maxState)
	if err != nil {
		return err
	}
	return c.send(nil, c.session.PutState(c.r.Context(), c.lease, state))
}

func files(c call) error {
	name, err := decode[string](c, maxRequest)
	if err != nil {
		return err
	}
	return c.send(c.session.Files(c.r.Context(), c.lease, name))
}

// putSnapshot takes the digest, and then the archive. The engine bounds that.
func putSnapshot(c call) error {
	digest := make([]byte, 2*sha256.Size)
	if _, err := io.ReadFull(c.r.Body, digest); err != nil {
		return errUnreadable
	}
	return c.send(nil, c.session.PutSnapshot(c.r.Context(), c.lease, string(digest), c.r.Body))
}

func question[T, Reply any](answer func(*session, context.Context, string, T) (Reply, error)) func(call) error {
	return func(c call) error {
		message, err := decode[T](c, maxRequest)
		if err != nil {
			return err
		}
		found, err := answer(c.session, c.r.Context(), c.lease, message)
		return reply(c, found, err)
	}
}

func download(fetch func(*session, context.Context, string) ([]byte, error)) func(call) error {
	return func(c call) error { return c.send(fetch(c.session, c.r.Context(), c.lease)) }
}

func report[T any](limit int64, take func(*session, context.Context, string, T) error) func(call) error {
	return func(c call) error {
		message, err := decode[T](c, limit)
		if err != nil {
			return err
		}
		return c.send(nil, take(c.session, c.r.Context(), c.lease, message))
	}
}

func (c call) read(limit int64) ([]byte, error) {
	if c.r.ContentLength > limit {
		return nil, &http.MaxBytesError{Limit: limit}
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, limit))
	if tooLarge := (*http.MaxBytesError)(nil); err != nil && !errors.As(err, &tooLarge) {
		err = errUnreadable
	}
	return body, err
}

func decode[T any](c call, limit int64) (message T, err error) {
	body, err := c.read(limit)
	if err == nil && json.Unmarshal(body, &message) != nil {
		err = errUnreadable
	}
	return message, err
}

func reply[T any](c call, message T, err error) error {
	if err != nil {
		return err
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	// A value's JSON may reach a script as text, so it keeps its spelling.
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(message)
	return c.send(body.Bytes(), err)
}

func (c call) send(body []byte, err error) error {
	if err == nil {
		c.w.Header().Set("Content-Type", "application/octet-stream")
		c.w.Header().Set(lengthHeader, strconv.Itoa(len(body)))
		// The agent asks again for a reply that it did not get.
		_, _ = c.w.Write(body)
	}
	return err
}
