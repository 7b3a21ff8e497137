package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"syscall"
	"time"
)

const (
	timeout = 10 * time.Second
	maxURL  = 4096
)

// Receiver is where messages go, and in what form.
type Receiver struct{ URL, Secret, Format string }

var (
	errBarred = errors.New("its address is link-local or a cloud's metadata service, which torq never calls")
	// otherMetadata are the metadata services that are not link-local: AWS's over IPv6, and Alibaba's.
	otherMetadata = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("100.100.100.200")}
)

func barred(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast() || slices.Contains(otherMetadata, address)
}

// checkDial sees the address after its name is resolved, so no name can lead around it.
func checkDial(_, address string, _ syscall.RawConn) error {
	if to, err := netip.ParseAddrPort(address); err != nil || barred(to.Addr()) {
		return errBarred
	}
	return nil
}

// proxy takes HTTPS alone. A proxy dials unchecked, and metadata services speak plain HTTP.
func proxy(request *http.Request) (*url.URL, error) {
	if request.URL.Scheme != "https" {
		return nil, nil
	}
	return http.ProxyFromEnvironment(request)
}

var client = &http.Client{
	Timeout:       timeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: &http.Transport{
		Proxy: proxy, DialContext: (&net.Dialer{Control: checkDial}).DialContext, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10,
	},
}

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
	case errors.Is(err, errBarred):
		return errBarred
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
