// Package link is a remote agent's end of the agent protocol.
//
// It makes each call once, to the server that last answered, and turns to the next server after a
// failure; package agent repeats the call. Only a reply with torq's own header can be final, so a
// proxy's reply is never taken for "no state", or for permission to drop a state.
package link

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
)

// Link is safe for concurrent use.
type Link struct {
	// Servers returns the URLs of the servers of one database, at least one.
	Servers func() []string
	Token   string
	HTTP    *http.Client
	// Self is what the process announces.
	Self grain.Presence

	// turn counts the moves to another server.
	turn     atomic.Int64
	lease    atomic.Int64
	draining atomic.Bool
}

// ParseServers splits a list of URLs at its commas.
func ParseServers(list string) ([]string, error) {
	var servers []string
	for server := range strings.SplitSeq(list, ",") {
		server = strings.TrimRight(strings.TrimSpace(server), "/")
		if address, err := url.Parse(server); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return nil, errors.New("each server's URL must begin with http:// or https://, and name a host")
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// ErrRejected marks a token or a version of the protocol that the server does not take. It is not
// final for a call: a state that it keeps from being delivered stays on disk.
var ErrRejected = errors.New("the server rejects this agent")

var (
	errSilent   = errors.New("the server went silent")
	errTooLarge = errors.New("the server refuses")
)

// request is one call.
type request struct {
	name, lease string
	body        []byte
	// silence is how long the connection may carry nothing.
	silence time.Duration
}

// do makes a call, and passes the body of a good reply to read.
func (l *Link) do(ctx context.Context, r request, read func(http.Header, io.Reader) error) error {
	turn, servers := l.turn.Load(), l.Servers()
	err := l.exchange(ctx, servers[turn%int64(len(servers))], r, read)
	if refusal := (*grain.Refusal)(nil); err != nil && ctx.Err() == nil && !errors.As(err, &refusal) && !errors.Is(err, grain.ErrLeaseGone) {
		// Calls that fail together move on by one server, and not by one each.
		l.turn.CompareAndSwap(turn, turn+1)
		l.HTTP.CloseIdleConnections()
	}
	return err
}

func (l *Link) exchange(ctx context.Context, server string, r request, read func(http.Header, io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(r.silence, func() { cancel(errSilent) })
	defer watchdog.Stop()
	watch := func(stream io.Reader) io.Reader { return watched{stream, func() { watchdog.Reset(r.silence) }} }

	post, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("%s/agent/v%d/%s", server, protocol.Version, r.name), nil)
	if err != nil {
		return err
	}
	if len(r.body) > 0 {
		post.Body, post.ContentLength = io.NopCloser(watch(bytes.NewReader(r.body))), int64(len(r.body))
	}
	post.Header.Set("Authorization", "Bearer "+l.Token)
	post.Header.Set(protocol.LeaseHeader, r.lease)
	client := *l.HTTP
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(post)
	if untrusted := (x509.UnknownAuthorityError{}); errors.As(err, &untrusted) {
		return fmt.Errorf("%w; if the server's CA is a private one, give that with --ca-cert", err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := verdict(response); err != nil {
		return err
	}
	return read(response.Header, watch(response.Body))
}

func verdict(response *http.Response) error {
	host, version := response.Request.URL.Host, response.Header.Get(protocol.VersionHeader)
	switch {
	case version == "":
		return fmt.Errorf("%s answered %s, and not as torq would; check TORQ_URL, and any proxy on the way", host, response.Status)
	case version != strconv.Itoa(protocol.Version):
		return fmt.Errorf("%w: %s speaks version %.8s of the agent protocol, and this agent version %d; run the same version of torq on both",
			ErrRejected, host, version, protocol.Version)
	case response.StatusCode == http.StatusOK:
		return nil
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	reason := strings.TrimSpace(string(text))
	switch response.StatusCode {
	case http.StatusConflict:
		return &grain.Refusal{Reason: reason}
	case http.StatusGone:
		// The agent may drop a run's state only if the server says that it knows the run.
		if reason != grain.ErrLeaseGone.Error() {
			return grain.ErrLeaseUnknown
		}
		return grain.ErrLeaseGone
	case http.StatusUnauthorized:
		return fmt.Errorf("%w: %s", ErrRejected, reason)
	case http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: %s", errTooLarge, reason)
	}
	return fmt.Errorf("%s answered %s: %s", host, response.Status, reason)
}

// watched tells of each read, so that a slow transfer is not taken for a dead one.
type watched struct {
	stream io.Reader
	moved  func()
}

func (w watched) Read(p []byte) (int, error) {
	defer w.moved()
	return w.stream.Read(p)
}

// fetch returns the whole body of a reply.
func (l *Link) fetch(ctx context.Context, r request) (body []byte, err error) {
	err = l.do(ctx, r, func(header http.Header, reply io.Reader) (err error) {
		if body, err = io.ReadAll(io.LimitReader(reply, 4*grain.MaxFileSize)); err == nil && header.Get(protocol.LengthHeader) != strconv.Itoa(len(body)) {
			err = errors.New("the server's reply was cut short")
		}
		return err
	})
	return body, err
}
