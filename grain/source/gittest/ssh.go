package gittest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/torq-env/torq/grain/source"
)

// Read before any test can move HOME.
var (
	startEnviron        = os.Environ()
	userCache, cacheErr = os.UserCacheDir()
)

const sshdConfig = `HostKey "%[1]s/ecdsa"
HostKey "%[1]s/ed25519"
AuthorizedKeysFile "%[1]s/authorized_keys"
AuthenticationMethods publickey
StrictModes no
DisableForwarding yes
PermitTTY no
ForceCommand '%[2]s' shell -c "$SSH_ORIGINAL_COMMAND"
`

// ServeSSH starts an sshd that lets the user git in by one key. The host has an ECDSA and an
// Ed25519 key, and the Remote's KnownHosts holds only the second.
func ServeSSH(t testing.TB) *Server {
	t.Helper()
	prefix, err := installOpenSSH()
	must(t, err)
	git, err := exec.LookPath("git")
	must(t, err)
	if os.Getuid() == 0 {
		// As root, sshd will not start without this folder to confine itself to.
		must(t, os.MkdirAll("/var/empty", 0o755))
	}
	_, user, userErr := ed25519.GenerateKey(nil)
	_, host, hostErr := ed25519.GenerateKey(nil)
	other, otherErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, errors.Join(userErr, hostErr, otherErr))
	dir := t.TempDir()
	for name, content := range map[string]string{
		"ed25519":         privateText(t, host),
		"ecdsa":           privateText(t, other),
		"authorized_keys": string(ssh.MarshalAuthorizedKey(publicKey(t, user))),
		"config":          fmt.Sprintf(sshdConfig, dir, git),
		// nss_wrapper shows sshd these accounts, so that the machine needs none.
		"passwd": fmt.Sprintf("git:x:%d:%d::%s:/bin/sh\nsshd:x:65533:65533::/var/empty:/bin/false\n", os.Getuid(), os.Getgid(), dir),
		"group":  fmt.Sprintf("git:x:%d:\n", os.Getgid()),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	address := serveEach(t, func(socket *os.File) {
		sshd := exec.CommandContext(t.Context(), filepath.Join(prefix, "bin", "sshd"), "-i", "-f", filepath.Join(dir, "config"), "-E", filepath.Join(dir, "log"))
		sshd.Stdin, sshd.Stdout = socket, socket
		sshd.Env = []string{
			"LD_PRELOAD=" + filepath.Join(prefix, "lib", "libnss_wrapper.so"),
			"NSS_WRAPPER_PASSWD=" + filepath.Join(dir, "passwd"), "NSS_WRAPPER_GROUP=" + filepath.Join(dir, "group"),
		}
		_ = sshd.Run() // it fails whenever its client hangs up
	})
	t.Cleanup(func() {
		if log, _ := os.ReadFile(filepath.Join(dir, "log")); t.Failed() {
			t.Logf("sshd's log:\n%s", log)
		}
	})
	return &Server{root: source.Remote{
		URL:        "ssh://git@" + address,
		SSHKey:     privateText(t, user),
		KnownHosts: knownhosts.Line([]string{address}, publicKey(t, host)),
	}}
}

// PathWithSSH returns a PATH that has an ssh client, which the machine itself may lack.
func PathWithSSH(t testing.TB) string {
	t.Helper()
	prefix, err := installOpenSSH()
	must(t, err)
	return os.Getenv("PATH") + string(filepath.ListSeparator) + filepath.Join(prefix, "bin")
}

// serveEach hands over connections as inetd would, so that no other test can take the port first.
func serveEach(t testing.TB, serve func(socket *os.File)) (address string) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			socket, err := conn.File()
			conn.Close()
			if err == nil {
				running.Go(func() {
					defer socket.Close()
					serve(socket)
				})
			}
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return listener.Addr().String()
}

func privateText(t testing.TB, key crypto.Signer) string {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(key, "")
	must(t, err)
	return string(pem.EncodeToMemory(block))
}

func publicKey(t testing.TB, key crypto.Signer) ssh.PublicKey {
	t.Helper()
	public, err := ssh.NewPublicKey(key.Public())
	must(t, err)
	return public
}

// installOpenSSH works in place under a lock, since a conda prefix cannot be moved.
var installOpenSSH = sync.OnceValues(func() (string, error) {
	prefix := filepath.Join(userCache, "torq-test", "openssh")
	if err := errors.Join(cacheErr, os.MkdirAll(filepath.Dir(prefix), 0o755)); err != nil {
		return "", err
	}
	lock := flock.New(prefix + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	done := filepath.Join(prefix, "installed")
	if _, err := os.Stat(done); err == nil {
		return prefix, nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	install := exec.Command("micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge",
		"--prefix", prefix, "openssh", "nss_wrapper")
	install.Env = startEnviron
	if out, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("install OpenSSH with micromamba: %w\n%s", err, out)
	}
	return prefix, os.WriteFile(done, nil, 0o644)
})
