package tool

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/torq-env/torq/grain/internal/process"
)

// maxDownload is several times the largest release, and keeps a wrong answer from filling the disk.
const maxDownload = 1 << 30

// downloader turns a refusal, a stall or an endless body into an error.
type downloader struct {
	client       *http.Client
	stallTimeout time.Duration
}

func newDownloader(env process.Environ, stallTimeout time.Duration) (downloader, error) {
	proxy := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(env["HTTP_PROXY"], env["http_proxy"]),
		HTTPSProxy: cmp.Or(env["HTTPS_PROXY"], env["https_proxy"]),
		NoProxy:    cmp.Or(env["NO_PROXY"], env["no_proxy"]),
	}).ProxyFunc()
	roots, err := certificates(env)
	if err != nil {
		return downloader{}, err
	}
	transport := &http.Transport{
		Proxy:             func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		TLSClientConfig:   &tls.Config{RootCAs: roots},
		DisableKeepAlives: true, // installs are rare, so nothing is kept open for the next
	}
	return downloader{&http.Client{Transport: transport}, stallTimeout}, nil
}

// certificates returns the system's roots together with those that env names; nil if it names none.
func certificates(env process.Environ) (*x509.CertPool, error) {
	file, dirs := env["SSL_CERT_FILE"], filepath.SplitList(env["SSL_CERT_DIR"])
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

func (d downloader) read(ctx context.Context, address string) ([]byte, error) {
	var body bytes.Buffer
	err := d.copy(ctx, &body, address, func(_, _ int64) {})
	return body.Bytes(), err
}

// copy writes the body at address to w.
func (d downloader) copy(ctx context.Context, w io.Writer, address string, progress progressFunc) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("download %s: %w", address, err)
		}
	}()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(d.stallTimeout, func() { cancel(fmt.Errorf("stalled: nothing arrived for %s", d.stallTimeout)) })
	defer stall.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := d.client.Do(request)
	if err != nil {
		// Unwrap drops the URL of any redirect, which is long and holds a token.
		return cmp.Or(context.Cause(ctx), errors.Unwrap(err), err)
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%w (%s)", errNotServed, response.Status)
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("the server answered %s", response.Status)
	}
	buffer := make([]byte, 32<<10)
	for done := int64(0); ; {
		stall.Reset(d.stallTimeout)
		n, readErr := response.Body.Read(buffer)
		stall.Stop() // a slow disk is no stall
		if _, err := w.Write(buffer[:n]); err != nil {
			return err
		}
		if done += int64(n); n > 0 {
			progress(done, max(response.ContentLength, 0))
		}
		switch {
		case done > maxDownload:
			return fmt.Errorf("cut off after %d bytes: it is over %d MiB", done, maxDownload>>20)
		case errors.Is(readErr, io.EOF):
			return nil
		case readErr != nil:
			return fmt.Errorf("cut off after %d bytes: %w", done, cmp.Or(context.Cause(ctx), readErr))
		}
	}
}

// save downloads a binary, bare or in an archive, to the path to. It must match sums, which is a bare checksum or is
// in sha256sum's format.
func (d downloader) save(ctx context.Context, address, sums, to string, progress progressFunc) error {
	asset, want := path.Base(address), ""
	if fields := strings.Fields(sums); len(fields) == 1 {
		want = fields[0]
	}
	for line := range strings.Lines(sums) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == asset {
			want = fields[0]
		}
	}
	if want == "" {
		return fmt.Errorf("the release's SHA256SUMS does not list %s", asset)
	}

	f, err := os.Create(to + ".download")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	sum := sha256.New()
	err = d.copy(ctx, io.MultiWriter(f, sum), address, progress)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(got, want) {
		return fmt.Errorf("checksum mismatch: %s has SHA-256 %s, but the release's SHA256SUMS says %s", asset, got, want)
	}
	switch path.Ext(asset) {
	case ".zip":
		err = unzip(f.Name(), to)
	case ".gz":
		err = untar(f.Name(), to)
	default:
		return os.Rename(f.Name(), to)
	}
	if err != nil {
		return fmt.Errorf("unpack %s: %w", asset, err)
	}
	return nil
}
