package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/torq-env/torq/grain"
)

type sshHost struct {
	client     *ssh.Client
	line       *line
	scriptPath string
	pace       pace
}

func (h *sshHost) Close() error {
	h.line.cut(net.ErrClosed)
	return nil
}

// hop is one SSH server on the way.
type hop struct {
	name, address string
	login         login
	trust         *trust
}

func sshConnector(c grain.Connection, options Options) (func(context.Context) (Host, error), error) {
	c.Port, c.User = cmp.Or(c.Port, 22), cmp.Or(c.User, "root")
	target, err := newHop("SSH", "", c, options)
	if err != nil {
		return nil, err
	}
	hops := []hop{target}
	if c.BastionHost != "" {
		bastion, err := newHop("the bastion", "bastion-", bastionOf(c), options)
		if err != nil {
			return nil, err
		}
		hops = []hop{bastion, target}
	}
	return func(ctx context.Context) (Host, error) {
		h := &sshHost{line: newLine(), scriptPath: cmp.Or(c.ScriptPath, "/tmp/torq_%RAND%.sh"), pace: options.pace}
		if err := h.connect(ctx, hops); err != nil {
			h.line.cut(err)
			return nil, err
		}
		return h, nil
	}, nil
}

func bastionOf(c grain.Connection) grain.Connection {
	c.Host, c.Port, c.User = c.BastionHost, cmp.Or(c.BastionPort, c.Port), cmp.Or(c.BastionUser, c.User)
	c.Password, c.HostKey = cmp.Or(c.BastionPassword, c.Password), cmp.Or(c.BastionHostKey, c.HostKey)
	if c.BastionPrivateKey != "" && c.BastionPrivateKey != c.PrivateKey {
		// The target's certificate is for another key.
		c.PrivateKey, c.Certificate = c.BastionPrivateKey, ""
	}
	c.Certificate = cmp.Or(c.BastionCertificate, c.Certificate)
	return c
}

// newHop reads a connection's keys, whose names in the blueprint begin with prefix.
func newHop(name, prefix string, c grain.Connection, options Options) (hop, error) {
	address := hostPort(c.Host, c.Port)
	login, loginErr := newLogin(prefix, c, options.Environ["SSH_AUTH_SOCK"])
	trust, trustErr := newTrust(prefix, c.HostKey, address, options)
	return hop{name, address, login, trust}, errors.Join(loginErr, trustErr)
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

func (h *sshHost) connect(ctx context.Context, hops []hop) error {
	stop := context.AfterFunc(ctx, func() { h.line.cut(context.Cause(ctx)) })
	defer stop()
	dial := dialFunc(new(net.Dialer).DialContext)
	for _, hop := range hops {
		client, err := h.enter(ctx, dial, hop, hop.trust.algorithms(false))
		if errors.As(err, &permanent{}) && hop.trust.mayBeAuthority() {
			// A bare key may be a CA's, and a host shows its certificate only when that is preferred.
			if second, again := h.enter(ctx, dial, hop, hop.trust.algorithms(true)); !errors.As(again, &mismatch{}) {
				client, err = second, again
			}
		}
		if err != nil {
			if !errors.As(err, &permanent{}) {
				err = cmp.Or(context.Cause(ctx), context.Cause(h.line), withoutAddresses(err))
			}
			return fmt.Errorf("%s at %s: %w", hop.name, hop.address, err)
		}
		h.client, dial = client, client.DialContext
		go h.keepAlive(client)
	}
	if !stop() {
		return context.Cause(ctx)
	}
	return nil
}

func (h *sshHost) enter(ctx context.Context, dial dialFunc, hop hop, algorithms []string) (*ssh.Client, error) {
	methods, release, err := hop.login.methods(ctx)
	if err != nil {
		return nil, permanent{err}
	}
	defer release()
	conn, err := dial(ctx, "tcp", hop.address)
	if err != nil {
		return nil, err
	}
	var shown ssh.PublicKey
	session, channels, requests, err := ssh.NewClientConn(h.line.watch(conn, h.pace.silence), hop.address, &ssh.ClientConfig{
		User: hop.login.user, Auth: methods, HostKeyAlgorithms: algorithms,
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if shown == nil { // later calls are for new session keys
				shown = key
			}
			return hop.trust.check(key)
		},
	})
	var final permanent
	switch {
	case errors.As(err, &final):
		return nil, final
	case err != nil && strings.Contains(err.Error(), "unable to authenticate"):
		return nil, fmt.Errorf("it does not let %s in with %s", hop.login.user, hop.login.means())
	case err != nil:
		return nil, err
	}
	hop.trust.pin(shown)
	return ssh.NewClient(session, channels, requests), nil
}

// keepAlive pings the host until the connection ends, so that a quiet command is not taken for a lost connection.
func (h *sshHost) keepAlive(client *ssh.Client) {
	for ticks := time.Tick(h.pace.silence / 4); ; {
		select {
		case <-h.line.Done():
			return
		case <-ticks:
			if _, _, err := client.SendRequest("keepalive@openssh.com", true, nil); err != nil {
				return
			}
		}
	}
}

// lost is the error of a call that the host never finished.
func (h *sshHost) lost() error {
	return fmt.Errorf("%w: %w", errLost, cmp.Or(context.Cause(h.line), errors.New("the host gave no exit status")))
}

// guard gives a call that was cancelled some time to clear up, and then frees it by cutting the line.
func (h *sshHost) guard(ctx context.Context) (release func()) {
	call, release := context.WithCancel(context.Background())
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-call.Done():
		case <-time.After(h.pace.tidy):
			h.line.cut(context.Cause(ctx))
		}
	})
	context.AfterFunc(call, func() { stop() })
	return release
}
