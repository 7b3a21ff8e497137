package hosttest

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"golang.org/x/crypto/ssh"
)

// Key is a key pair in the forms that tests need.
type Key struct {
	Raw             crypto.Signer
	Signer          ssh.Signer
	Private, Public string
}

// NewKey makes an Ed25519 key.
func NewKey(t T) Key {
	_, raw, err := ed25519.GenerateKey(nil)
	must(t, err)
	return keyOf(t, raw)
}

func keyOf(t T, raw crypto.Signer) Key {
	signer, err := ssh.NewSignerFromSigner(raw)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(raw, "")
	must(t, err)
	return Key{raw, signer, string(pem.EncodeToMemory(block)), string(ssh.MarshalAuthorizedKey(signer.PublicKey()))}
}

// Certify returns a certificate of kind ssh.UserCert or ssh.HostCert.
func (k Key) Certify(t T, subject Key, kind uint32, principal string) string {
	certificate := &ssh.Certificate{
		Key: subject.Signer.PublicKey(), CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: ssh.CertTimeInfinity,
	}
	must(t, certificate.SignCert(rand.Reader, k.Signer))
	return string(ssh.MarshalAuthorizedKey(certificate))
}

// SSHD is a running OpenSSH server. It has an ECDSA key beside HostKey.
type SSHD struct {
	Address          *net.TCPAddr
	Home             string
	AuthorizedKeys   string
	UserKey, HostKey Key
	// CA has signed HostKey for 127.0.0.1, and may sign users' keys.
	CA Key
}

// Settings for ServeSSH.
const (
	SFTP = "Subsystem sftp internal-sftp\n"
	// HostCertificate has the host show that CA has signed its key.
	HostCertificate = "HostCertificate ed25519-cert.pub\n"
)

const sshdConfig = `HostKey "%[1]s/ecdsa"
HostKey "%[1]s/ed25519"
TrustedUserCAKeys "%[1]s/ca.pub"
AuthorizedKeysFile "%[1]s/authorized_keys"
AuthenticationMethods publickey
StrictModes no
%[2]s
`

// ServeSSH starts an sshd for one user, with more lines of sshd_config.
func ServeSSH(t T, user, settings string) *SSHD {
	t.Helper()
	bin := OpenSSH(t)
	if os.Getuid() == 0 {
		// As root, sshd will not start without this folder to confine itself to.
		must(t, os.MkdirAll("/var/empty", 0o755))
	}
	other, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	dir := t.TempDir()
	s := &SSHD{Home: t.TempDir(), AuthorizedKeys: filepath.Join(dir, "authorized_keys"), UserKey: NewKey(t), HostKey: NewKey(t), CA: NewKey(t)}
	for name, content := range map[string]string{
		"ed25519":          s.HostKey.Private,
		"ed25519-cert.pub": s.CA.Certify(t, s.HostKey, ssh.HostCert, "127.0.0.1"),
		"ecdsa":            keyOf(t, other).Private,
		"ca.pub":           s.CA.Public,
		"authorized_keys":  s.UserKey.Public,
		"config":           fmt.Sprintf(sshdConfig, dir, settings),
		// nss_wrapper shows sshd these accounts, so that the machine needs none.
		"passwd": fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\nsshd:x:65533:65533::/var/empty:/bin/false\n", user, os.Getuid(), os.Getgid(), s.Home),
		"group":  fmt.Sprintf("%s:x:%d:\n", user, os.Getgid()),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s.Address = listener.Addr().(*net.TCPAddr)
	// Connections are handed over as inetd would, so that no other test can take the port first.
	ServeEach(t, listener, func(ctx context.Context, conn net.Conn) {
		socket, err := conn.(*net.TCPConn).File()
		if conn.Close(); err != nil {
			return
		}
		defer socket.Close()
		sshd := exec.CommandContext(ctx, filepath.Join(bin, "sshd"), "-i", "-f", filepath.Join(dir, "config"), "-E", filepath.Join(dir, "log"))
		sshd.Dir, sshd.Stdin, sshd.Stdout = dir, socket, socket
		sshd.Env = []string{
			"LD_PRELOAD=" + filepath.Join(bin, "..", "lib", "libnss_wrapper.so"),
			"NSS_WRAPPER_PASSWD=" + filepath.Join(dir, "passwd"), "NSS_WRAPPER_GROUP=" + filepath.Join(dir, "group"),
		}
		_ = sshd.Run() // it fails whenever its client hangs up
	})
	t.Cleanup(func() {
		if log, _ := os.ReadFile(filepath.Join(dir, "log")); t.Failed() {
			t.Logf("sshd's log:\n%s", log)
		}
	})
	return s
}

// ServeEach serves connections until the test ends, and then closes them.
func ServeEach(t T, listener net.Listener, serve func(context.Context, net.Conn)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(ctx, func() { conn.Close() })
			running.Go(func() { serve(ctx, conn) })
		}
	})
	t.Cleanup(func() {
		cancel()
		listener.Close()
		running.Wait()
	})
}
