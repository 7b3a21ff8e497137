package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/torq-env/torq/grain"
)

// login is how a user proves who they are.
type login struct {
	user, password        string
	signers               []ssh.Signer
	certificate           *ssh.Certificate
	agentSocket, identity string
}

func newLogin(prefix string, c grain.Connection, agentSocket string) (login, error) {
	l := login{user: c.User, password: c.Password, identity: strings.TrimSpace(c.AgentIdentity)}
	switch {
	case c.Agent || l.identity != "":
		if l.agentSocket = agentSocket; agentSocket == "" {
			return l, errors.New("`agent` needs an SSH agent, but SSH_AUTH_SOCK is not set where the grain runs")
		}
	case c.PrivateKey == "" && c.Password == "":
		return l, fmt.Errorf("the connection needs `%[1]sprivate-key`, `%[1]spassword` or `agent: true`", prefix)
	}
	if c.Certificate != "" {
		key, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(c.Certificate))
		if l.certificate, _ = key.(*ssh.Certificate); l.certificate == nil {
			return l, fmt.Errorf("`%scertificate` must be the text of an OpenSSH certificate, as in a -cert.pub file", prefix)
		}
	}
	if c.PrivateKey != "" {
		signer, err := ssh.ParsePrivateKey([]byte(strings.TrimSpace(c.PrivateKey)))
		if locked := new(ssh.PassphraseMissingError); errors.As(err, &locked) {
			return l, fmt.Errorf("`%sprivate-key` has a passphrase; give it without one, or use `agent`", prefix)
		} else if err != nil {
			return l, fmt.Errorf("`%sprivate-key` must be the text of a private key, in PEM or OpenSSH form, not a path", prefix)
		}
		l.signers = []ssh.Signer{signer}
	}
	if l.certificate != nil && l.agentSocket == "" && len(l.certified(l.signers)) == 0 {
		return l, fmt.Errorf("`%[1]scertificate` needs the key that it was issued for as `%[1]sprivate-key`", prefix)
	}
	return l, nil
}

func (l login) certified(signers []ssh.Signer) []ssh.Signer {
	for _, signer := range signers {
		if l.certificate != nil {
			if certified, err := ssh.NewCertSigner(l.certificate, signer); err == nil {
				return []ssh.Signer{certified}
			}
		}
	}
	return nil
}

// methods may hold a connection to the SSH agent until release.
func (l login) methods(ctx context.Context) (methods []ssh.AuthMethod, release func(), err error) {
	signers, release := l.signers, func() {}
	if l.agentSocket != "" {
		conn, err := new(net.Dialer).DialContext(context.WithoutCancel(ctx), "unix", l.agentSocket)
		if err != nil {
			return nil, nil, fmt.Errorf("reach the SSH agent at SSH_AUTH_SOCK: %w", err)
		}
		release = func() { conn.Close() }
		context.AfterFunc(ctx, release)
		held, err := l.agentSigners(agent.NewClient(conn))
		if err != nil {
			release()
			return nil, nil, err
		}
		signers = slices.Concat(signers, held)
	}
	if len(signers) > 0 {
		methods = append(methods, ssh.PublicKeys(append(l.certified(signers), signers...)...))
	}
	if l.password != "" {
		methods = append(methods, ssh.Password(l.password), ssh.KeyboardInteractive(l.answer))
	}
	return methods, release, nil
}

// agentSigners offers only the identity if one is named, since servers hang up after a few wrong keys.
func (l login) agentSigners(keyring agent.Agent) ([]ssh.Signer, error) {
	keys, listErr := keyring.List()
	signers, err := keyring.Signers()
	if err = errors.Join(listErr, err); err != nil {
		return nil, fmt.Errorf("ask the SSH agent for its keys: %w", err)
	}
	if l.identity == "" {
		return signers, nil
	}
	public, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(l.identity))
	signers = slices.DeleteFunc(signers, func(signer ssh.Signer) bool {
		return !slices.ContainsFunc(keys, func(key *agent.Key) bool {
			return sameKey(key, signer.PublicKey()) &&
				(key.Comment == l.identity || ssh.FingerprintSHA256(key) == l.identity || public != nil && sameKey(key, public))
		})
	})
	if len(signers) == 0 {
		return nil, errors.New("`agent-identity` is not the comment, fingerprint or public key of any key in the SSH agent; see `ssh-add -l`")
	}
	return signers, nil
}

// answer gives the password only to questions whose answer is hidden.
func (l login) answer(_, _ string, _ []string, echoed []bool) ([]string, error) {
	answers := make([]string, len(echoed))
	for i := range answers {
		if !echoed[i] {
			answers[i] = l.password
		}
	}
	return answers, nil
}

func (l login) means() string {
	var means []string
	if l.certificate != nil {
		means = append(means, "the certificate")
	}
	for _, signer := range l.signers {
		means = append(means, "the key "+ssh.FingerprintSHA256(signer.PublicKey()))
	}
	if l.agentSocket != "" {
		means = append(means, "the SSH agent's keys")
	}
	if l.password != "" {
		means = append(means, "the password")
	}
	return strings.Join(means, " or ")
}
