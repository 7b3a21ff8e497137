package home

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
)

// CertificateDigest is the SHA-256 of a certificate in DER.
func CertificateDigest(der []byte) string { return fmt.Sprintf("%x", sha256.Sum256(der)) }

// HTTP returns a client that trusts the server's own certificate and no other, or nil where the server has none.
// That certificate is seldom made out to the address in server.json.
func (a Address) HTTP() *http.Client {
	if a.Certificate == "" {
		return nil
	}
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if CertificateDigest(state.PeerCertificates[0].Raw) != a.Certificate {
				return errors.New("its certificate is not the one that server.json names")
			}
			return nil
		},
	}}}
}
