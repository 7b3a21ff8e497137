// Package client is the Go client of torq's REST API. Its requests and replies are the types of
// package [wire].
//
// [New] makes a [Client] for one space of one server. Methods with Account in their name concern all
// spaces. A parameter named env takes an environment's id or its name.
//
// # Waiting for work
//
// [Client.Start], [Client.Update], [Client.End] and the other commands return once the server has
// accepted them, before the work is done. To wait, call [Client.Watch] for as long as the status is
// [wire.Launching], [wire.Updating] or [wire.Ending]. Work that fails is not an error of the call: the
// status becomes [wire.Failed] or [wire.EndFailed], and each grain's Reason says why. At
// [wire.AwaitingApproval], a grain waits for [Client.Approve] or [Client.Reject].
//
// # Errors
//
// A refusal by the server is an [*Error], which has the HTTP status. After any other error, the
// request may or may not have taken effect. The client retries nothing and has no timeout but the
// context's. [Client.StartOnce] makes a launch safe to repeat.
package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/torq-env/torq/api/client/internal/raw"
	"github.com/torq-env/torq/api/wire"
)

// Config says which server to talk to.
type Config struct {
	// URL is the server's address, such as https://torq.example.com, without /api/v1.
	URL string
	// Token is an API token, as `torq token create` prints it. Only [Client.SignIn] needs none.
	Token string
	// Space is "default" if empty.
	Space string
	// HTTP is [http.DefaultClient] if nil. Its Timeout, if set, must allow for the 25 seconds that
	// [Client.Watch] may wait, and also ends a stream.
	HTTP *http.Client
}

// Client calls one server, in one space. It is safe for concurrent use.
type Client struct {
	raw        *raw.Client
	url, space string
}

// New makes a client. It does not call the server.
func New(config Config) (*Client, error) {
	address, err := url.Parse(config.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the server's URL must begin with http:// or https://, and name a host")
	}
	setHeaders := func(ctx context.Context, request *http.Request) error {
		request.Header.Set("Authorization", "Bearer "+config.Token)
		if etag, _ := ctx.Value(etagKey{}).(string); etag != "" {
			request.Header.Set("If-Match", etag)
		}
		return nil
	}
	generated, err := raw.NewClient(strings.TrimRight(config.URL, "/")+"/api/v1",
		raw.WithHTTPClient(cmp.Or(config.HTTP, http.DefaultClient)), raw.WithRequestEditorFn(setHeaders))
	return &Client{raw: generated, url: config.URL, space: cmp.Or(config.Space, "default")}, err
}

type etagKey struct{}

// IfMatch returns a context in which a change is refused, with the status 412, if another edit has come since
// a reply had this ETag.
func IfMatch(ctx context.Context, etag string) context.Context {
	return context.WithValue(ctx, etagKey{}, etag)
}

// URL is the server's address.
func (c *Client) URL() string { return c.url }

// Space is the name of the space that the client works in.
func (c *Client) Space() string { return c.space }

// Server returns the server's version, its live environments and a count of its runs.
func (c *Client) Server(ctx context.Context) (wire.Server, error) {
	return decode[wire.Server](c.raw.GetServer(ctx))
}

// StopServer has the server exit once its runs have finished. It does not wait for that.
func (c *Client) StopServer(ctx context.Context, request wire.StopRequest) (wire.Server, error) {
	return decode[wire.Server](c.raw.StopServer(ctx, request))
}
