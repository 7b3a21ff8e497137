package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"github.com/torq-env/torq/grain/egress"
)

const (
	timeout = 10 * time.Second
	maxURL  = 4096
)

// Receiver is where messages go, and in what form.
type Receiver struct{ URL, Secret, Format string }

var client = func() *http.Client {
	transport := egress.Transport()
	transport.DisableKeepAlives, transport.MaxResponseHeaderBytes = true, 64<<10
	return &http.Client{Timeout: timeout, Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}()

// Host checks a URL, and returns the part of it that may be shown.
func Host(address string) (string, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || len(address) > maxURL {
		return "", fmt.Errorf("the URL must begin with http:// or https://, name a host, and have %d bytes at most", maxURL)
	}
	return parsed.Host, nil
}

// Send tries once. Its error holds nothing of the URL or of the reply's text.
func (r Receiver) Send(ctx context.Context, message Message, now time.Time) error {
	body, bodyErr := message.body(r.Format)
	key, keyErr := Key(r.Secret)
	if err := errors.Join(bodyErr, keyErr); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(body))
	if err != nil {
		return explain(err)
	}
	timestamp := strconv.FormatInt(now.Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "torq")
	request.Header.Set("Webhook-Id", message.ID)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", sign(key, message.ID, timestamp, body))
	reply, err := client.Do(request)
	if err != nil {
		return explain(err)
	}
	defer reply.Body.Close()
	switch status := reply.StatusCode; status / 100 {
	case 2:
		return nil
	case 3:
		return fmt.Errorf("it answered %d, and torq follows no redirect; give the final URL", status)
	default:
		return fmt.Errorf("it answered %d %s", status, http.StatusText(status))
	}
}

// explain rewords, since net/http's errors quote the URL.
func explain(err error) error {
	var errno syscall.Errno
	var network net.Error
	switch {
	case errors.Is(err, egress.ErrBarred):
		return egress.ErrBarred
	case errors.As(err, new(*net.DNSError)):
		return errors.New("its host's name cannot be resolved")
	case errors.As(err, &network) && network.Timeout():
		return fmt.Errorf("it did not answer within %s", timeout)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return errors.New("its certificate has expired, is another host's, or is not trusted; SSL_CERT_FILE on the server names whom to trust")
	case errors.As(err, &errno):
		return fmt.Errorf("it cannot be reached: %w", errno)
	}
	return errors.New("it gave no HTTP reply; check the URL's scheme and port")
}
