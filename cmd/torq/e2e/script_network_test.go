package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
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

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["receiver"] = receiverCommand
	scriptCommands["certificate"] = certificateCommand
}

// receiverCommand is `receiver FILE`. It takes webhooks at $RECEIVER until the script ends, and adds
// a line to the file for each: the path and the body. It refuses those to /broken.
func receiverCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) == 1, "receiver FILE")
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

// certificateCommand is `certificate [IP]`. It writes cert.pem, self-signed for torq.test and any IP given, and key.pem.
func certificateCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) <= 1, "certificate [IP]")
	public, private, err := ed25519.GenerateKey(nil)
	ts.Check(err)
	template := &x509.Certificate{DNSNames: []string{"torq.test"}, NotAfter: time.Now().Add(time.Hour)}
	if len(args) > 0 {
		template.IPAddresses = []net.IP{net.ParseIP(args[0])}
	}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	ts.Check(errors.Join(certificateErr, keyErr,
		os.WriteFile(ts.MkAbs("cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600),
		os.WriteFile(ts.MkAbs("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)))
}
