package gitmirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/torq-env/torq/grain/egress"
	"github.com/torq-env/torq/grain/internal/gitrepo"
)

// sshTransport runs git-upload-pack on a host, with the remote's key and no other.
type sshTransport struct {
	remote  Remote
	address *url.URL
	// firstSeen gets the key of a host that nobody knew.
	firstSeen *string

	conn   net.Conn
	detach func() bool
	client *ssh.Client
	stdin  io.WriteCloser
	stdout io.Reader
	stderr chan string
}

func (t *sshTransport) connect(ctx context.Context) error {
	host := net.JoinHostPort(t.address.Hostname(), portOf(t.address))
	key, err := parseKey(t.remote.SSHKey)
	if err != nil {
		return err
	}
	known, err := loadHostKeys(t.remote.KnownHosts)
	if err != nil {
		return fmt.Errorf("read the known hosts: %w", err)
	}
	var distrust error
	config := &ssh.ClientConfig{
		User: cmp.Or(t.address.User.Username(), t.remote.Username, "git"),
		Auth: []ssh.AuthMethod{ssh.PublicKeys(key)},
		// Otherwise the host may pick a kind of key that is not on record.
		HostKeyAlgorithms: known.HostKeyAlgorithms(host),
		HostKeyCallback: func(host string, from net.Addr, key ssh.PublicKey) error {
			distrust = t.judge(known.HostKeyCallback()(host, from, key), host, key)
			return distrust
		},
	}
	conn, err := egress.Dialer().DialContext(ctx, "tcp", host)
	if err != nil {
		return fmt.Errorf("cannot reach the host: %w", err)
	}
	// No call in the ssh package takes a context, but each ends with the connection.
	t.conn, t.detach = conn, context.AfterFunc(ctx, func() { conn.Close() })
	secured, channels, requests, err := ssh.NewClientConn(conn, host, config)
	switch {
	case err == nil:
		t.client = ssh.NewClient(secured, channels, requests)
		return nil
	case distrust != nil:
		return distrust
	case strings.Contains(err.Error(), "unable to authenticate"):
		return fmt.Errorf("the host refused the SSH key %s for the user %s; add its public key to the repository as a deploy key",
			ssh.FingerprintSHA256(key.PublicKey()), config.User)
	}
	return fmt.Errorf("cannot reach the host: %w", err)
}

// judge decides on a host's key, given what the known hosts say of it.
func (t *sshTransport) judge(verdict error, host string, key ssh.PublicKey) error {
	shown := key.Type() + " " + ssh.FingerprintSHA256(key)
	switch {
	case verdict == nil:
		return nil
	case knownhosts.IsHostKeyChanged(verdict):
		return fmt.Errorf("the host's key, %s, is not the one on record; if its owner has changed it, give the new one as the known hosts", shown)
	case !knownhosts.IsHostUnknown(verdict):
		return fmt.Errorf("the host's key, %s, is refused: %w", shown, verdict)
	case strings.TrimSpace(t.remote.KnownHosts) != "":
		return fmt.Errorf("the known hosts have no line for %s, whose key is %s; add the line that ssh-keyscan prints", knownhosts.Normalize(host), shown)
	}
	*t.firstSeen = knownhosts.Line([]string{host}, key)
	return nil
}

// loadHostKeys reads the given lines, or else those of the user and the system that it can.
func loadHostKeys(text string) (*knownhosts.HostKeyDB, error) {
	if strings.TrimSpace(text) == "" {
		text = gitrepo.ReadOptional(gitrepo.ExpandHome("~/.ssh/known_hosts")) + "\n" + gitrepo.ReadOptional("/etc/ssh/ssh_known_hosts")
	}
	var usable strings.Builder
	for line := range strings.Lines(text) {
		if isHostKeyLine(line) {
			usable.WriteString(line)
		}
	}
	// The package reads only files.
	f, err := os.CreateTemp("", "torq-known-hosts-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(usable.String())
	if err := errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	return knownhosts.NewDB(f.Name())
}

func isHostKeyLine(line string) bool {
	_, _, _, _, _, err := ssh.ParseKnownHosts([]byte(line))
	return err == nil
}

func (t *sshTransport) advertise(ctx context.Context) (io.Reader, error) {
	if t.client == nil {
		if err := t.connect(ctx); err != nil {
			return nil, err
		}
	}
	session, err := t.client.NewSession()
	if err != nil {
		return nil, fmt.Errorf("open an SSH session: %w", err)
	}
	stdin, inErr := session.StdinPipe()
	stdout, outErr := session.StdoutPipe()
	stderr, errErr := session.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return nil, err
	}
	said := make(chan string, 1)
	t.stdin, t.stdout, t.stderr = stdin, stdout, said
	go func() {
		text, _ := io.ReadAll(io.LimitReader(stderr, 500))
		said <- strings.TrimSpace(string(text))
		_, _ = io.Copy(io.Discard, stderr)
	}()
	if err := session.Start(uploadPack + " '" + strings.ReplaceAll(t.address.Path, "'", `'\''`) + "'"); err != nil {
		return nil, fmt.Errorf("the host does not run git: %w", err)
	}
	return stdout, nil
}

func (t *sshTransport) request(_ context.Context, body []byte) (io.Reader, error) {
	// A host that refuses stops reading, and its answer says why.
	_, _ = t.stdin.Write(body)
	_ = t.stdin.Close()
	t.stdin = nil
	return t.stdout, nil
}

func (t *sshTransport) explain(err error) error {
	select {
	case said := <-t.stderr:
		if said != "" {
			return fmt.Errorf("the host says: %s; check the address, and that the key may read this repository", said)
		}
	case <-time.After(time.Second): // git is still running there
	}
	return err
}

func (t *sshTransport) close() {
	if t.stdin != nil {
		_, _ = t.stdin.Write(pktline.FlushPkt) // nothing is wanted
	}
	if t.conn != nil {
		t.detach()
		t.conn.Close()
	}
}
