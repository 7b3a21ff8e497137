package gitmirror

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/torq-env/torq/grain/egress"
	"github.com/torq-env/torq/grain/internal/gitrepo"
)

// sshSession runs git-upload-pack on a host, and leaves the protocol to go-git's encoders and decoders.
//
// go-git's SSH session cannot be used, since it dials by itself: past the egress guard, with no deadline on the
// handshake, and to wherever the server's ~/.ssh/config points the host's name.
type sshSession struct {
	origin
	// newHostKey receives the key of a host that was not known.
	newHostKey *string

	client *ssh.Client
	// stdin is nil unless git-upload-pack is waiting for a request. It takes only one.
	stdin  io.WriteCloser
	stdout io.Reader
	stderr chan string
}

func (s *sshSession) connect(ctx context.Context) error {
	host := net.JoinHostPort(s.address.Hostname(), portOf(s.address))
	key, err := parseKey(s.SSHKey)
	if err != nil {
		return err
	}
	known, err := loadHostKeys(s.KnownHosts)
	if err != nil {
		return fmt.Errorf("read the known hosts: %w", err)
	}
	var keyErr error
	config := &ssh.ClientConfig{
		User: cmp.Or(s.address.User.Username(), s.Username, "git"),
		Auth: []ssh.AuthMethod{ssh.PublicKeys(key)},
		// Otherwise the host may pick a kind of key that is not on record.
		HostKeyAlgorithms: known.HostKeyAlgorithms(host),
		HostKeyCallback: func(host string, from net.Addr, key ssh.PublicKey) error {
			keyErr = s.checkHostKey(known.HostKeyCallback()(host, from, key), host, key)
			return keyErr
		},
	}
	conn, err := egress.Dialer().DialContext(ctx, "tcp", host)
	if err != nil {
		return fmt.Errorf("cannot reach the host: %w", err)
	}
	// The ssh package takes no context, but closing the connection ends every call. ctx ends with the fetch.
	context.AfterFunc(ctx, func() { conn.Close() })
	secured, channels, requests, err := ssh.NewClientConn(conn, host, config)
	switch {
	case err == nil:
		s.client = ssh.NewClient(secured, channels, requests)
		return nil
	case keyErr != nil:
		return keyErr
	case strings.Contains(err.Error(), "unable to authenticate"):
		return fmt.Errorf("the host refused the SSH key %s for the user %s; add its public key to the repository as a deploy key",
			ssh.FingerprintSHA256(key.PublicKey()), config.User)
	}
	return fmt.Errorf("cannot reach the host: %w", err)
}

func (s *sshSession) advertisedRefs(ctx context.Context) (*packp.AdvRefs, error) {
	if s.client == nil {
		if err := s.connect(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.start(); err != nil {
		return nil, err
	}
	refs := packp.NewAdvRefs()
	if err := refs.Decode(io.LimitReader(s.stdout, maxAdvertisement)); err != nil {
		return nil, s.explain(err)
	}
	return refs, nil
}

func (s *sshSession) start() error {
	command, err := s.client.NewSession()
	if err != nil {
		return fmt.Errorf("open an SSH session: %w", err)
	}
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	stderr, errErr := command.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return err
	}
	said := make(chan string, 1)
	s.stdin, s.stdout, s.stderr = stdin, stdout, said
	go func() {
		text, _ := io.ReadAll(io.LimitReader(stderr, 500))
		said <- strings.TrimSpace(string(text))
		_, _ = io.Copy(io.Discard, stderr)
	}()
	if err := command.Start("git-upload-pack '" + strings.ReplaceAll(s.address.Path, "'", `'\''`) + "'"); err != nil {
		return fmt.Errorf("the host does not run git: %w", err)
	}
	return nil
}

func (s *sshSession) uploadPack(ctx context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	if s.stdin == nil {
		if _, err := s.advertisedRefs(ctx); err != nil {
			return nil, err
		}
	}
	// Failures to write are ignored: a host that refuses stops reading, and its answer says why.
	body := bufio.NewWriter(s.stdin)
	_ = request.UploadRequest.Encode(body)
	_ = request.UploadHaves.Encode(body, false)
	_ = pktline.NewEncoder(body).EncodeString("done\n")
	_ = body.Flush()
	_ = s.stdin.Close()
	s.stdin = nil
	answer, response := bufio.NewReader(s.stdout), packp.NewUploadPackResponse(request)
	if _, err := answer.Peek(1); err != nil { // Decode would accept an empty answer
		return nil, downloadFailed(s.explain(packp.ErrEmptyInput))
	}
	if err := response.Decode(io.NopCloser(answer)); err != nil {
		return nil, downloadFailed(s.explain(err))
	}
	return response, nil
}

// explain prefers what git printed on the host to a failure to read its answer.
func (s *sshSession) explain(err error) error {
	if err = explainAnswer(err); errors.Is(err, errEmpty) {
		return err
	}
	select {
	case said := <-s.stderr:
		if said != "" {
			return fmt.Errorf("the host says: %s; check the address, and that the key may read this repository", said)
		}
	case <-time.After(time.Second): // git is still running there
	}
	return err
}

func (s *sshSession) close() {
	if s.stdin != nil {
		_, _ = s.stdin.Write(pktline.FlushPkt) // nothing is wanted
	}
	if s.client != nil {
		s.client.Close()
	}
}

// checkHostKey trusts an unknown host on first use, unless the remote lists its known hosts.
func (s *sshSession) checkHostKey(lookupErr error, host string, key ssh.PublicKey) error {
	shown := key.Type() + " " + ssh.FingerprintSHA256(key)
	switch {
	case lookupErr == nil:
		return nil
	case knownhosts.IsHostKeyChanged(lookupErr):
		return fmt.Errorf("the host's key, %s, is not the one on record; if its owner has changed it, give the new one as the known hosts", shown)
	case !knownhosts.IsHostUnknown(lookupErr):
		return fmt.Errorf("the host's key, %s, is refused: %w", shown, lookupErr)
	case strings.TrimSpace(s.KnownHosts) != "":
		return fmt.Errorf("the known hosts have no line for %s, whose key is %s; add the line that ssh-keyscan prints", knownhosts.Normalize(host), shown)
	}
	*s.newHostKey = knownhosts.Line([]string{host}, key)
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
