package gitmirror

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/torq-env/torq/grain/egress"
)

const uploadPack = "git-upload-pack"

// httpTransport speaks git's smart HTTP.
type httpTransport struct {
	remote Remote
	// address alone gets the token. base is where the repository turned out to be.
	address, base *url.URL
	connections   *http.Transport
	body          io.ReadCloser
}

func newHTTPTransport(remote Remote, address *url.URL) *httpTransport {
	connections := egress.Transport()
	connections.ForceAttemptHTTP2, connections.TLSHandshakeTimeout = true, time.Minute
	if remote.CACert != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM([]byte(remote.CACert))
		connections.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &httpTransport{remote: remote, address: address, base: address, connections: connections}
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && portOf(a) == portOf(b)
}

// RoundTrip signs each hop by itself, since net/http lets a header follow a redirect to another
// port or a subdomain.
func (t *httpTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.remote.Token != "" && sameOrigin(request.URL, t.address) {
		request = request.Clone(request.Context())
		scheme, credentials := t.remote.authorization()
		request.Header.Set("Authorization", scheme+" "+credentials)
	}
	return t.connections.RoundTrip(request)
}

func (t *httpTransport) advertise(ctx context.Context) (io.Reader, error) {
	at, err := t.send(ctx, http.MethodGet, "/info/refs?service="+uploadPack, nil, "advertisement")
	if err != nil {
		return nil, err
	}
	t.base = &url.URL{Scheme: at.Scheme, Host: at.Host, Path: strings.TrimSuffix(at.Path, "/info/refs")}
	return t.body, nil
}

func (t *httpTransport) request(ctx context.Context, body []byte) (io.Reader, error) {
	_, err := t.send(ctx, http.MethodPost, "/"+uploadPack, body, "result")
	return t.body, err
}

// send leaves the answer in t.body, and returns where it came from.
func (t *httpTransport) send(ctx context.Context, method, path string, body []byte, expected string) (*url.URL, error) {
	t.closeBody()
	request, err := http.NewRequestWithContext(ctx, method, t.base.String()+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Some hosts serve git only to what calls itself git.
	request.Header.Set("User-Agent", "git/2.0 (torq)")
	expected = "application/x-" + uploadPack + "-" + expected
	if body != nil {
		request.Header.Set("Content-Type", "application/x-"+uploadPack+"-request")
		request.Header.Set("Accept", expected)
	}
	response, err := (&http.Client{Transport: t, CheckRedirect: checkRedirect}).Do(request) //nolint:bodyclose // closeBody does
	if err != nil {
		return nil, explainUnreached(err)
	}
	t.body = response.Body
	return response.Request.URL, t.checkResponse(response, expected)
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	switch {
	case len(via) >= 10:
		return errors.New("it redirects without end")
	case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it redirects from HTTPS to plain HTTP")
	}
	return nil
}

func explainUnreached(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // without the address, which a redirect may have signed
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return errors.New("the host's certificate is from an unknown authority; give that authority's CA certificate")
	}
	return fmt.Errorf("cannot reach the host: %w", err)
}

func (t *httpTransport) checkResponse(response *http.Response, expected string) error {
	status, at := response.StatusCode, response.Request.URL
	// Azure DevOps sends its sign-in page with a 203.
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNonAuthoritativeInfo
	switch {
	case status == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), expected):
		return nil
	case !sameOrigin(at, t.address):
		return fmt.Errorf("the host redirects to %s://%s, which is given no token and answered %d; use the repository's new address, or check the token",
			at.Scheme, at.Host, status)
	case denied && t.remote.Token == "":
		return errors.New("the host wants a token, or has no such repository; give a token, or check the address")
	case denied:
		return fmt.Errorf("the host refused the token (HTTP %d); check that it has not expired and may read this repository, and any user name that it needs", status)
	case status == http.StatusNotFound:
		return errors.New("the host has no such repository, or hides it; check the address, and that the token may read it")
	case status == http.StatusOK:
		return errors.New("the host answered with a page, not with git's smart protocol; use the address that `git clone` takes")
	}
	return fmt.Errorf("the host answered %d %s", status, http.StatusText(status))
}

func (t *httpTransport) explain(err error) error { return err }

func (t *httpTransport) closeBody() {
	if t.body != nil {
		t.body.Close()
	}
}

func (t *httpTransport) close() {
	t.closeBody()
	t.connections.CloseIdleConnections()
}
