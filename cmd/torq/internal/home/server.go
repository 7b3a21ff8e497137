package home

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// Address is the content of server.json.
type Address struct {
	URL   string `json:"url"`
	PID   int    `json:"pid"`
	Token string `json:"token"`
	Build Build  `json:"build"`
	// Local is true for a server that commands start on demand.
	Local bool `json:"local"`
	// PublicURL is where others reach it, if it was told.
	PublicURL string `json:"public_url,omitempty"`
	// Certificate is the digest of the server's, if it speaks TLS.
	Certificate string `json:"certificate_sha256,omitempty"`
}

// Publish tells clients that the server is ready.
func (h Home) Publish(address Address) error {
	text, err := json.MarshalIndent(address, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(h.path("server.json"), append(text, '\n'), 0o600, renameio.WithTempDir(string(h)), renameio.WithStaticPermissions(0o600))
}

// Unpublish removes server.json.
func (h Home) Unpublish() error { return os.RemoveAll(h.path("server.json")) }

// Address reads server.json. A killed server leaves that behind, so check InUse too.
func (h Home) Address() (Address, error) {
	var address Address
	text, err := os.ReadFile(h.path("server.json"))
	if err == nil {
		err = json.Unmarshal(text, &address)
	}
	return address, err
}

// CertificateDigest is the SHA-256 of a certificate in DER.
func CertificateDigest(der []byte) string { return fmt.Sprintf("%x", sha256.Sum256(der)) }

// HTTP returns a client that trusts only the server's own certificate, or nil if it has none. The usual check would
// fail, since the certificate seldom names the address in server.json.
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

// Lock makes this process the folder's one server, until release is called or it exits.
func (h Home) Lock(ctx context.Context) (release func() error, err error) {
	lock := flock.New(h.path("server.lock"))
	// InUse holds the lock for a moment, too.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		address, _ := h.Address()
		return nil, fmt.Errorf("another server (pid %d) uses %s; stop it with `torq server stop`, or set TORQ_HOME to another folder", address.PID, h)
	} else if err != nil {
		return nil, fmt.Errorf("lock %s: %w", h, err)
	}
	return lock.Close, h.Unpublish()
}

// InUse reports whether a server is alive in the folder.
func (h Home) InUse() (bool, error) {
	lock := flock.New(h.path("server.lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free && err == nil, err
}

// LockStart waits until no other command is starting or replacing the folder's server.
func (h Home) LockStart(ctx context.Context) (release func() error, err error) {
	lock := flock.New(h.path("start.lock"))
	_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	return lock.Close, err
}
