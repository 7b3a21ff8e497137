package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/torq-env/torq/cmd/torq/internal/home"
)

const maxHeaders = 64 << 10

// endpoint is where a server listens.
type endpoint struct {
	net.Listener
	// url is how this machine reaches it, and certificate the digest of what it shows there, if it speaks TLS.
	url, certificate string
}

func listen(config Config) (endpoint, error) {
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return endpoint{}, fmt.Errorf("%w; choose another address with --listen", err)
	}
	address := *listener.Addr().(*net.TCPAddr)
	if !address.IP.IsLoopback() && config.Certificate == nil && !strings.HasPrefix(strings.ToLower(config.PublicURL), "https:") {
		config.Log.Warn("listening beyond loopback without TLS, so tokens and secrets travel in clear; set --tls-cert and --tls-key, or put a TLS proxy in front")
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if config.Certificate == nil {
		return endpoint{Listener: listener, url: "http://" + address.String()}, nil
	}
	secure := tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*config.Certificate}, NextProtos: []string{"h2", "http/1.1"}})
	return endpoint{secure, "https://" + address.String(), home.CertificateDigest(config.Certificate.Certificate[0])}, nil
}

// newWebServer serves requests whose contexts end with ctx.
func newWebServer(ctx context.Context, handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: dropStalled(handler), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: maxHeaders,
		HTTP2:       &http.HTTP2Config{WriteByteTimeout: stallAfter},
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}
