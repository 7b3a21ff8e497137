package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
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

const (
	// A client has stallAfter to send or take each stride of bytes.
	stallAfter = 30 * time.Second
	stride     = 32 << 10
)

// dropStalled times the client's progress. http.Server's own timeouts run over a whole request, and so
// would cut long polls, streams and large uploads.
func dropStalled(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		if r.ContentLength != 0 {
			// This also covers a body that the handler leaves for the server to discard.
			_ = control.SetReadDeadline(time.Now().Add(stallAfter))
			paced := *r
			paced.Body = &pacedBody{ReadCloser: r.Body, control: control}
			r = &paced
		}
		next.ServeHTTP(pacedWriter{w, control}, r)
		// What is still buffered goes out after this returns.
		_ = control.SetWriteDeadline(time.Now().Add(stallAfter))
	})
}

type pacedBody struct {
	io.ReadCloser
	control *http.ResponseController
	// owed is what is left of the present stride.
	owed  int
	ended bool
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.owed <= 0 && !b.ended {
		b.owed = stride
		_ = b.control.SetReadDeadline(time.Now().Add(stallAfter))
	}
	n, err := b.ReadCloser.Read(p)
	b.owed, b.ended = b.owed-n, err != nil
	if err == io.EOF {
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}

// pacedWriter has a deadline only while it writes, since HTTP/2 would enforce one on a quiet stream too.
type pacedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (w pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w pacedWriter) Write(p []byte) (written int, err error) {
	defer w.control.SetWriteDeadline(time.Time{}) //nolint:errcheck // the next write fails too
	for more := true; more; more = err == nil && written < len(p) {
		_ = w.control.SetWriteDeadline(time.Now().Add(stallAfter))
		var n int
		n, err = w.ResponseWriter.Write(p[written:min(written+stride, len(p))])
		written += n
	}
	return written, err
}

func (w pacedWriter) FlushError() error {
	defer w.control.SetWriteDeadline(time.Time{}) //nolint:errcheck // the next write fails too
	_ = w.control.SetWriteDeadline(time.Now().Add(stallAfter))
	return w.control.Flush()
}
