package tool

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// maxDownload is several times the largest release, and keeps a wrong answer from filling the disk.
const maxDownload = 1 << 30

// downloader is an HTTP transport that turns a refusal, a stall or an endless body into an error.
type downloader struct {
	base     http.RoundTripper
	stall    time.Duration
	progress func(done, total int64) // may be nil
}

func newDownloader(env environment, stall time.Duration) (downloader, error) {
	proxy := (&httpproxy.Config{
		HTTPProxy:  env.get("HTTP_PROXY", "http_proxy"),
		HTTPSProxy: env.get("HTTPS_PROXY", "https_proxy"),
		NoProxy:    env.get("NO_PROXY", "no_proxy"),
	}).ProxyFunc()
	roots, err := certificates(env)
	if err != nil {
		return downloader{}, err
	}
	return downloader{stall: stall, base: &http.Transport{
		Proxy:             func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		TLSClientConfig:   &tls.Config{RootCAs: roots},
		DisableKeepAlives: true, // installs are rare, so nothing is kept open for the next
	}}, nil
}

// certificates returns the system's roots together with those that env names; nil if it names none.
func certificates(env environment) (*x509.CertPool, error) {
	file, dirs := env.get("SSL_CERT_FILE"), filepath.SplitList(env.get("SSL_CERT_DIR"))
	if file == "" && len(dirs) == 0 {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("read SSL_CERT_FILE: %w", err)
		}
		roots.AppendCertsFromPEM(pem)
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if pem, err := os.ReadFile(filepath.Join(dir, e.Name())); err == nil {
				roots.AppendCertsFromPEM(pem)
			}
		}
	}
	return roots, nil
}

func (d downloader) client() *http.Client { return &http.Client{Transport: d} }

// copy writes the body at address to w.
func (d downloader) copy(ctx context.Context, w io.Writer, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := d.client().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(w, response.Body)
	return err
}

func (d downloader) RoundTrip(request *http.Request) (*http.Response, error) {
	// Errors name the address asked for: the one redirected to is long, and holds a token.
	first := request
	for first.Response != nil {
		first = first.Response.Request
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	b := &body{ctx: ctx, cancel: cancel, address: first.URL.Redacted(), stall: d.stall}
	b.timer = time.AfterFunc(d.stall, func() { cancel(fmt.Errorf("stalled: nothing arrived for %s", d.stall)) })

	response, err := d.base.RoundTrip(request.WithContext(ctx))
	if err != nil {
		defer b.release()
		return nil, b.explain(err)
	}
	b.ReadCloser, response.Body = response.Body, b
	switch code := response.StatusCode; {
	case code == http.StatusNotFound:
		return nil, errors.Join(fmt.Errorf("%w (%s)", errNotServed, response.Status), b.Close())
	case code >= http.StatusBadRequest:
		return nil, errors.Join(fmt.Errorf("the server answered %s", response.Status), b.Close())
	case code == http.StatusOK:
		b.progress, b.total = d.progress, max(response.ContentLength, 0)
	}
	return response, nil
}

// body is a response's body, under a timer that each read starts again.
type body struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	stall   time.Duration
	address string

	done, total int64
	progress    func(done, total int64)
}

func (b *body) Read(p []byte) (int, error) {
	b.timer.Reset(b.stall)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	if b.done += int64(n); b.done > maxDownload {
		err = fmt.Errorf("it is over %d MiB", maxDownload>>20)
	}
	if n > 0 && b.progress != nil {
		b.progress(b.done, b.total)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("download %s: cut off after %d bytes: %w", b.address, b.done, b.explain(err))
	}
	return n, err
}

func (b *body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

func (b *body) explain(err error) error {
	if cause := context.Cause(b.ctx); cause != nil {
		return cause
	}
	return err
}

func (b *body) release() {
	b.timer.Stop()
	b.cancel(nil)
}
