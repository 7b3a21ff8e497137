package remote

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/hosttest"
)

func serveSSH(t *testing.T, settings string) (*hosttest.SSHD, grain.Connection) {
	sshd := hosttest.ServeSSH(t, "deploy", settings)
	return sshd, grain.Connection{
		Host: "127.0.0.1", Port: sshd.Address.Port, User: "deploy", PrivateKey: sshd.UserKey.Private, ScriptPath: "it's %RAND%.sh",
	}
}

func fingerprint(key hosttest.Key) string { return ssh.FingerprintSHA256(key.Signer.PublicKey()) }

func TestSSHScripts(t *testing.T) {
	t.Parallel()
	sshd, c := serveSSH(t, "")
	host := dial(t, c, Options{})
	wantOutput(t, host, "", "")
	wantOutput(t, host, `[[ -n $BASH ]] && cat && ls -l "$0" | cut -c1-10`, "-rw-------\n")
	wantOutput(t, host, "#!/usr/bin/env cat\nx", "#!/usr/bin/env cat\nx")
	wantOutput(t, host, "#"+strings.Repeat("x", 300<<10)+"\nhead -c 5000000 /dev/zero >&2", strings.Repeat("\x00", 5e6))
	wantOutput(t, host, `grep -c unique-marker /proc/$PPID/cmdline /proc/$$/cmdline -h || :`, "0\n0\n")
	wantExit(t, host, "exit 7", 7)
	wantExit(t, host, "kill -KILL $$", 137)
	if left := tree(t, sshd.Home); len(left) > 0 {
		t.Errorf("scripts were left: %v", left)
	}
	c.ScriptPath = "/dev/null/script"
	if output := wantExit(t, dial(t, c, Options{}), "true", 126); !strings.Contains(output, "choose another script-path") {
		t.Errorf("got %q", output)
	}
}

func TestSSHChildOutlivesScript(t *testing.T) {
	t.Parallel()
	sshd, c := serveSSH(t, "")
	brief := quick
	brief.linger = 200 * time.Millisecond
	host := dial(t, c, Options{pace: brief})
	_, err := run(t, host, "mkfifo gate; cat gate >copy &")
	must(t, err)
	wantOutput(t, host, "echo alive >gate", "")
	eventually(t, "the child ran on", func() bool {
		content, _ := os.ReadFile(sshd.Home + "/copy")
		return string(content) == "alive\n"
	})
}

func TestSSHUploads(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{"sftp only": hosttest.SFTP + "ForceCommand internal-sftp", "no sftp": ""} {
		t.Run(name, func(t *testing.T) {
			sshd, c := serveSSH(t, settings)
			checkUploads(t, dial(t, c, Options{}), sshd.Home)
		})
	}
}

func TestSSHBrokenUploadKeepsOldFile(t *testing.T) {
	t.Parallel()
	sshd, c := serveSSH(t, "")
	must(t, os.WriteFile(sshd.Home+"/file", []byte("old"), 0o644))
	short := entry{path: "file", mode: 0o644, size: 100, open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("new")), nil }}
	err := send(t.Context(), shellFiles{t.Context(), dial(t, c, Options{}).(*sshHost)}, short)
	if left := tree(t, sshd.Home); err == nil || len(left) != 1 || left["file"] != "old" {
		t.Errorf("got %v, and the files %v", err, left)
	}
}

func TestSSHLogins(t *testing.T) {
	t.Parallel()
	sshd, c := serveSSH(t, "MaxAuthTries 2")
	stranger := hosttest.NewKey(t)
	c.PrivateKey = stranger.Private
	wantRefusal(t, c, Options{}, "does not let deploy in with the key "+fingerprint(stranger))
	c.Certificate = sshd.CA.Certify(t, stranger, ssh.UserCert, "deploy")
	wantOutput(t, dial(t, c, Options{}), "echo $USER", "deploy\n")

	keyring := agent.NewKeyring()
	for _, key := range []hosttest.Key{stranger, hosttest.NewKey(t), sshd.UserKey} {
		must(t, keyring.Add(agent.AddedKey{PrivateKey: key.Raw, Comment: "key " + fingerprint(key)}))
	}
	socket, err := net.Listen("unix", filepath.Join(t.TempDir(), "agent"))
	must(t, err)
	hosttest.ServeEach(t, socket, func(_ context.Context, conn net.Conn) { _ = agent.ServeAgent(keyring, conn) })
	options := Options{Environ: map[string]string{"SSH_AUTH_SOCK": socket.Addr().String()}}
	c.PrivateKey, c.Certificate = "", ""
	for _, c.AgentIdentity = range []string{"key " + fingerprint(sshd.UserKey), fingerprint(sshd.UserKey), sshd.UserKey.Public} {
		dial(t, c, options)
	}
	c.AgentIdentity = "nobody"
	wantRefusal(t, c, options, "`agent-identity` is not")
	must(t, keyring.Remove(stranger.Signer.PublicKey()))
	c.Agent, c.AgentIdentity = true, ""
	dial(t, c, options)
}

// The server also ends its commands without an exit status.
func TestSSHPassword(t *testing.T) {
	t.Parallel()
	check := func(password string) (*ssh.Permissions, error) {
		if password != "sesame" {
			return nil, errors.New("wrong")
		}
		return nil, nil
	}
	for _, config := range []*ssh.ServerConfig{
		{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) { return check(string(password)) }},
		{KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, _ := ask("", "", []string{"Password:"}, []bool{false})
			return check(strings.Join(answers, ""))
		}},
	} {
		config.AddHostKey(hosttest.NewKey(t).Signer)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		hosttest.ServeEach(t, listener, func(_ context.Context, conn net.Conn) {
			_, channels, _, err := ssh.NewServerConn(conn, config)
			if err != nil {
				return
			}
			for opened := range channels {
				if channel, requests, err := opened.Accept(); err == nil {
					_ = (<-requests).Reply(true, nil)
					channel.Close()
				}
			}
		})
		c := grain.Connection{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, Password: "wrong"}
		wantRefusal(t, c, Options{}, "does not let root in with the password")
		c.Password = "sesame"
		_, err = run(t, dial(t, c, Options{}), "true")
		wantError(t, err, "no exit status")
	}
}

func TestSSHHostKeys(t *testing.T) {
	t.Parallel()
	sshd, c := serveSSH(t, hosttest.HostCertificate)
	other, pins := hosttest.NewKey(t), map[string]string{}
	options := Options{KnownKeys: pins, OnKey: func(address, key string) { pins[address] = key }, Waiting: func(what string) { t.Fatal(what) }}
	dial(t, c, options)
	if dial(t, c, options); pins[sshd.Address.String()] == "" {
		t.Errorf("pinned %v", pins)
	}
	pins[sshd.Address.String()] = other.Public
	wantRefusal(t, c, options, "first use", fingerprint(other), fingerprint(sshd.HostKey))

	for _, c.HostKey = range []string{sshd.HostKey.Public, "# web\n[web]:22,web " + sshd.HostKey.Public, sshd.CA.Public, "@cert-authority * " + sshd.CA.Public} {
		dial(t, c, options)
	}
	c.HostKey = other.Public
	wantRefusal(t, c, options, "`host-key`", fingerprint(other), fingerprint(sshd.HostKey))
	c.HostKey = "@cert-authority * " + sshd.CA.Public + "@revoked * " + sshd.HostKey.Public
	wantRefusal(t, c, options, "revokes")
	c.Host, c.HostKey = "localhost", sshd.CA.Public
	wantRefusal(t, c, options, "certificate is not valid")
}

func TestSSHBastion(t *testing.T) {
	t.Parallel()
	target, c := serveSSH(t, "")
	bastion, _ := serveSSH(t, "PermitOpen "+target.Address.String())
	c.BastionHost, c.BastionPort, c.BastionPrivateKey = "127.0.0.1", bastion.Address.Port, bastion.UserKey.Private
	c.HostKey = target.HostKey.Public
	wantRefusal(t, c, Options{}, "the bastion at", "`bastion-host-key`")
	c.BastionHostKey = bastion.HostKey.Public
	wantOutput(t, dial(t, c, Options{}), "echo $HOME", target.Home+"\n")
	must(t, os.WriteFile(bastion.AuthorizedKeys, []byte(target.UserKey.Public), 0o600))
	c.BastionPrivateKey = ""
	dial(t, c, Options{})
}

func TestSSHLateHost(t *testing.T) {
	t.Parallel()
	sshd, c := serveSSH(t, "")
	relay := hosttest.NewRelay(t, sshd.Address)
	c.Port, c.Timeout = relay.Port, 50*time.Millisecond
	wantRefusal(t, c, Options{Waiting: func(string) {}}, "could not connect within 50ms")

	must(t, os.Remove(sshd.AuthorizedKeys))
	var waits []string
	c.Timeout = 0
	dial(t, c, Options{Waiting: func(what string) {
		if waits = append(waits, what); len(waits) == 1 {
			relay.Open()
		} else {
			must(t, os.WriteFile(sshd.AuthorizedKeys, []byte(sshd.UserKey.Public), 0o600))
		}
	}})
	if len(waits) != 2 || !strings.HasSuffix(waits[0], "connection refused") || !strings.Contains(waits[1], "does not let") {
		t.Errorf("waited for %q", waits)
	}

	relay.Mute()
	brief := quick
	brief.attempt = 50 * time.Millisecond
	wantRefusal(t, c, Options{pace: brief}, "no answer")
}

func TestSSHInterruptions(t *testing.T) {
	t.Parallel()
	const script = "echo $$ >pid; echo started; exec sleep 600"
	for name, interrupt := range map[string]func(*testing.T, Host, *hosttest.Relay){
		"cancel":  func(t *testing.T, host Host, _ *hosttest.Relay) { wantCancel(t, host, script) },
		"cut":     func(t *testing.T, host Host, relay *hosttest.Relay) { wantLost(t, host, script, relay.Cut) },
		"silence": func(t *testing.T, host Host, relay *hosttest.Relay) { wantLost(t, host, script, relay.Mute) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sshd, c := serveSSH(t, "")
			relay := hosttest.NewRelay(t, sshd.Address)
			relay.Open()
			c.Port = relay.Port
			options := Options{pace: quick, Waiting: func(string) {}}
			if name == "silence" {
				options.pace.silence = 4 * time.Second
			}
			interrupt(t, dial(t, c, options), relay)
			eventually(t, "the script was stopped and removed", func() bool {
				left := tree(t, sshd.Home)
				return len(left) == 1 && exec.Command("sh", "-c", "kill -0 "+left["pid"]).Run() != nil
			})
		})
	}
}
