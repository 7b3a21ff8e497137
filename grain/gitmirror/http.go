package gitmirror

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/torq-env/torq/grain/egress"
)

const maxRedirects = 10

var errBadRequest = errors.New("the host answered 400 Bad Request")

// httpSession is go-git's session for smart HTTP. It is also that session's [http.RoundTripper], and so decides who
// gets the token and which responses go-git reads.
type httpSession struct {
	origin
	connections *http.Transport
	git         transport.UploadPackSession
}

func newHTTPSession(from origin) *httpSession {
	connections := egress.Transport()
	connections.ForceAttemptHTTP2, connections.TLSHandshakeTimeout = true, time.Minute
	if from.CACert != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM([]byte(from.CACert))
		connections.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &httpSession{origin: from, connections: connections}
}

func (s *httpSession) advertisedRefs(ctx context.Context) (_ *packp.AdvRefs, err error) {
	endpoint := &transport.Endpoint{Protocol: s.address.Scheme, Host: s.address.Host, Path: s.address.EscapedPath()}
	options := &githttp.ClientOptions{RedirectPolicy: githttp.FollowRedirects}
	s.git, err = githttp.NewClientWithOptions(&http.Client{Transport: s}, options).NewUploadPackSession(endpoint, nil)
	if err != nil {
		return nil, err
	}
	refs, err := s.git.AdvertisedReferencesContext(ctx)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // without the URL, to which a redirect may have added a signature
	} else if err != nil {
		return nil, explainAnswer(err)
	}
	// go-git has set the path to where any redirects led, but unescaped.
	endpoint.Path = (&url.URL{Path: endpoint.Path}).EscapedPath()
	return refs, nil
}

func (s *httpSession) uploadPack(ctx context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	response, err := s.post(ctx, request)
	if !errors.Is(err, errBadRequest) {
		return response, err
	}
	// Azure DevOps demands multi_ack, which go-git removes from what a host offers. go-git can still read the answer,
	// since the request ends the negotiation at once.
	_ = request.Capabilities.Set(capability.MultiACKDetailed) // only a capability with a value can fail
	return s.post(ctx, request)
}

func (s *httpSession) post(ctx context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	response, err := s.git.UploadPack(ctx, request)
	if unexpected, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = unexpected.Err // it has no Unwrap
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err
	} else if err != nil {
		return nil, downloadFailed(explainAnswer(err))
	}
	return response, nil
}

func (s *httpSession) close() { s.connections.CloseIdleConnections() }

// RoundTrip adds the token to each request by itself, so that no redirect can take it to another origin.
func (s *httpSession) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "git/2.0 (torq)") // some hosts serve only clients that call themselves git
	if s.Token != "" && sameOrigin(request.URL, s.address) {
		scheme, credentials := s.authorization()
		request.Header.Set("Authorization", scheme+" "+credentials)
	}
	response, err := s.connections.RoundTrip(request)
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return nil, errors.New("the host's certificate is from an unknown authority; give that authority's CA certificate")
	} else if err != nil {
		return nil, fmt.Errorf("cannot reach the host: %w", err)
	}
	if err := s.checkResponse(response); err != nil {
		response.Body.Close()
		return nil, err
	}
	if request.Method == http.MethodGet {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAdvertisement)
	}
	return response, nil
}

var redirects = []int{
	http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
	http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
}

func (s *httpSession) checkResponse(response *http.Response) error {
	status, at := response.StatusCode, response.Request.URL
	if next, err := response.Location(); err == nil && slices.Contains(redirects, status) {
		return checkRedirect(response.Request, next)
	}
	// Azure DevOps sends its sign-in page with a 203.
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNonAuthoritativeInfo
	switch {
	case status == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-upload-pack-"):
		return nil
	case status == http.StatusBadRequest:
		return errBadRequest
	case !sameOrigin(at, s.address):
		return fmt.Errorf("the host redirects to %s://%s, which is given no token and answered %d; use the repository's new address, or check the token",
			at.Scheme, at.Host, status)
	case denied && s.Token == "":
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

// checkRedirect runs before go-git's own checks, whose errors would quote the whole URL.
func checkRedirect(from *http.Request, next *url.URL) error {
	hops := 1
	for r := from; r.Response != nil; r = r.Response.Request {
		hops++
	}
	switch {
	case hops >= maxRedirects:
		return errors.New("cannot reach the host: it redirects without end")
	case from.URL.Scheme == "https" && next.Scheme != "https":
		return errors.New("cannot reach the host: it redirects from HTTPS to plain HTTP")
	}
	return nil
}
