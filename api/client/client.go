// Package client is the Go client of torq's REST API. Its requests and replies are the types of
// package wire. Wherever a method takes an environment, that is an id or a name.
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/torq-env/torq/api/client/internal/raw"
	"github.com/torq-env/torq/api/wire"
)

// Config says which server to talk to.
type Config struct {
	URL, Token string
	// Space is "default" if empty.
	Space string
	// HTTP is http.DefaultClient if nil.
	HTTP *http.Client
}

// Client is safe for concurrent use.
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
	authorize := func(_ context.Context, request *http.Request) error {
		request.Header.Set("Authorization", "Bearer "+config.Token)
		return nil
	}
	generated, err := raw.NewClient(strings.TrimRight(config.URL, "/")+"/api/v1",
		raw.WithHTTPClient(cmp.Or(config.HTTP, http.DefaultClient)), raw.WithRequestEditorFn(authorize))
	return &Client{raw: generated, url: config.URL, space: cmp.Or(config.Space, "default")}, err
}

// URL is the server's address.
func (c *Client) URL() string { return c.url }

// Space is the name of the space that the client works in.
func (c *Client) Space() string { return c.space }

// Error is a reply other than success. Any other error means that there was no whole reply.
type Error struct {
	wire.Problem
}

func (e *Error) Error() string { return e.Detail }

// decode reads the reply to a call, and closes it.
func decode[T any](response *http.Response, err error) (T, error) {
	var reply T
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return reply, fmt.Errorf("read the server's reply: %w", err)
	case response.StatusCode >= http.StatusMultipleChoices:
		problem := &Error{}
		if json.Unmarshal(body, problem) != nil || problem.Detail == "" {
			problem.Detail = fmt.Sprintf("%s answered %s, and not as torq would; check the URL", response.Request.URL.Host, response.Status)
		}
		problem.Status = response.StatusCode
		return reply, problem
	case response.StatusCode == http.StatusNoContent:
		return reply, nil
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return reply, fmt.Errorf("%s did not answer as torq would; check the URL: %w", response.Request.URL.Host, err)
	}
	return reply, nil
}

// Server says what the server is, and what it has in hand.
func (c *Client) Server(ctx context.Context) (wire.Server, error) {
	return decode[wire.Server](c.raw.GetServer(ctx))
}

// StopServer has the server exit once its runs have finished. It does not wait for that.
func (c *Client) StopServer(ctx context.Context, request wire.StopRequest) (wire.Server, error) {
	return decode[wire.Server](c.raw.StopServer(ctx, request))
}

// UploadSnapshot sends an archive made by source.Pack, unless the server has it.
func (c *Client) UploadSnapshot(ctx context.Context, digest string, archive io.Reader) error {
	_, err := decode[struct{}](c.raw.FindSnapshot(ctx, c.space, digest))
	// A reply to HEAD has no body, so the upload is left to explain any refusal.
	if refusal := (*Error)(nil); errors.As(err, &refusal) {
		_, err = decode[struct{}](c.raw.PutSnapshotWithBody(ctx, c.space, digest, "application/octet-stream", io.NopCloser(archive)))
	}
	return err
}
