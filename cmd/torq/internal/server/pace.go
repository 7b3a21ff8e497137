package server

import (
	"io"
	"net/http"
	"time"
)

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
