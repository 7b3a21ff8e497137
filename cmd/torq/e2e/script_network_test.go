package e2e

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	define("receiver FILE", receiverCommand)
	define("file-server DIR", fileServerCommand)
	define("certificate [IP]", certificateCommand)
	define("verify-identity ISSUER FILE", verifyIdentityCommand)
}

// receiverCommand takes webhooks at $RECEIVER until the script ends, and adds
// a line to the file for each: the path and the body. It refuses those to /broken.
func receiverCommand(ts *testscript.TestScript, args []string) {
	file, err := os.Create(ts.MkAbs(args[0]))
	ts.Check(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if fmt.Fprintf(file, "%s %s\n", r.URL.Path, body); r.URL.Path == "/broken" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	ts.Defer(func() { server.Close(); file.Close() })
	ts.Setenv("RECEIVER", server.URL)
}

// certificateCommand writes cert.pem, self-signed for torq.test and any IP given, and key.pem.
func certificateCommand(ts *testscript.TestScript, args []string) {
	public, private, err := ed25519.GenerateKey(nil)
	ts.Check(err)
	template := &x509.Certificate{DNSNames: []string{"torq.test"}, NotAfter: time.Now().Add(time.Hour)}
	if len(args) > 0 {
		template.IPAddresses = []net.IP{net.ParseIP(args[0])}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	ts.Check(err)
	pair := tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: private}
	ts.Check(writeKeyPair(pair, ts.MkAbs("cert.pem"), ts.MkAbs("key.pem")))
}

// serveTLS serves until the script ends, and sets $SSL_CERT_FILE to the server's certificate, which it writes to file.
func serveTLS(ts *testscript.TestScript, file string, handler http.Handler) *httptest.Server {
	server := httptest.NewTLSServer(handler)
	ts.Defer(server.Close)
	ts.Check(writePEM(ts.MkAbs(file), "CERTIFICATE", server.Certificate().Raw))
	ts.Setenv("SSL_CERT_FILE", ts.MkAbs(file))
	return server
}

func writeKeyPair(pair tls.Certificate, certFile, keyFile string) error {
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	return errors.Join(err, writePEM(certFile, "CERTIFICATE", pair.Certificate[0]), writePEM(keyFile, "PRIVATE KEY", key))
}

func writePEM(file, kind string, der []byte) error {
	return os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
}

// verifyIdentityCommand does what a cloud would: it finds the keys by the issuer's URL alone.
func verifyIdentityCommand(ts *testscript.TestScript, args []string) {
	ctx := context.Background()
	provider, err := oidc.NewProvider(ctx, args[0])
	ts.Check(err)
	raw := ts.ReadFile(args[1])
	token, err := provider.Verifier(&oidc.Config{ClientID: "sts.amazonaws.com"}).Verify(ctx, raw)
	ts.Check(err)
	ts.Setenv("IDENTITY", raw)
	fmt.Fprintln(ts.Stdout(), token.Subject, token.Expiry.Sub(token.IssuedAt))
}

// fileServerCommand serves a folder at $FILES until the script ends.
func fileServerCommand(ts *testscript.TestScript, args []string) {
	server := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs(args[0]))))
	ts.Defer(server.Close)
	ts.Setenv("FILES", server.URL)
}
