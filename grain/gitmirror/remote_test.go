package gitmirror_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/torq-env/torq/grain/gitmirror"
)

func newKey(t *testing.T, passphrase string) string {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase))
	}
	must(t, err)
	return string(pem.EncodeToMemory(block))
}

func TestCheckRemote(t *testing.T) {
	key := newKey(t, "")
	const web, shell = "https://git.test/org/infra.git", "git@git.test:org/infra.git"
	for _, c := range []struct {
		remote gitmirror.Remote
		want   string
	}{
		{gitmirror.Remote{URL: web}, ""},
		{gitmirror.Remote{URL: "http://[::1]:3000/infra", Username: "me", Token: "MARKER"}, ""},
		{gitmirror.Remote{URL: shell, SSHKey: key, KnownHosts: "# none yet\n"}, ""},
		{gitmirror.Remote{URL: "ssh://git.test:2222/~me/infra", SSHKey: key}, ""},
		{gitmirror.Remote{URL: "file:///srv/infra"}, ""},
		{gitmirror.Remote{URL: "/srv/my infra"}, ""},
		{gitmirror.Remote{}, "not a git repository's"},
		{gitmirror.Remote{URL: "../infra"}, "absolute path"},
		{gitmirror.Remote{URL: "file://infra/x"}, "not a git repository's"},
		{gitmirror.Remote{URL: "git://git.test/infra"}, "https://host/path"},
		{gitmirror.Remote{URL: "git::" + web}, "not a git repository's"},
		{gitmirror.Remote{URL: "-host:infra", SSHKey: key}, "not a git repository's"},
		{gitmirror.Remote{URL: "git@git.test:--help", SSHKey: key}, "not a git repository's"},
		{gitmirror.Remote{URL: "me:MARKER@git.test:infra", SSHKey: key}, "not a git repository's"},
		{gitmirror.Remote{URL: "https://me:MARKER%@git.test/infra"}, "not a git repository's"},
		{gitmirror.Remote{URL: "https://me:MARKER@git.test/infra"}, "give them separately"},
		{gitmirror.Remote{URL: "https://MARKER@git.test/infra"}, "give them separately"},
		{gitmirror.Remote{URL: web + "?token=MARKER"}, "remove it"},
		{gitmirror.Remote{URL: "ssh://git:MARKER@git.test/infra", SSHKey: key}, "holds a password"},
		{gitmirror.Remote{URL: web, SSHKey: key}, "does not fit"},
		{gitmirror.Remote{URL: web, Username: "me"}, "needs a token"},
		{gitmirror.Remote{URL: web, Token: "MARKER\n"}, "line end"},
		{gitmirror.Remote{URL: web, CACert: "MARKER"}, "PEM"},
		{gitmirror.Remote{URL: shell, Token: "MARKER"}, "does not fit"},
		{gitmirror.Remote{URL: shell}, "needs an SSH key"},
		{gitmirror.Remote{URL: shell, SSHKey: "ssh-ed25519 MARKER"}, "not the .pub file"},
		{gitmirror.Remote{URL: shell, SSHKey: newKey(t, "locked")}, "passphrase"},
		{gitmirror.Remote{URL: shell, SSHKey: key, KnownHosts: "\nMARKER"}, "line 2"},
		{gitmirror.Remote{URL: "/srv/infra", Token: "MARKER"}, "takes no credentials"},
	} {
		got := ""
		if err := gitmirror.CheckRemote(c.remote); err != nil {
			got = err.Error()
		}
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) || strings.Contains(got, "MARKER") {
			t.Errorf("%s: got %q, want %q", c.remote.URL, got, c.want)
		}
	}
}

func TestSameRepository(t *testing.T) {
	groups := [][]string{
		{"https://git.test/org/infra", "https://me@Git.Test:443/org/infra.git/", "http://git.test/org/infra", "git@git.test:org/infra.git", "ssh://git.test/org/infra"},
		{"https://git.test/org/infra2"},
		{"https://other.test/org/infra"},
		{"https://git.test:8443/ports", "ssh://git@git.test:2222/ports"},
		{"/org/infra", "file:///org/infra/", "/org/infra/.git"},
	}
	for i, group := range groups {
		for j, others := range groups {
			for _, a := range group {
				for _, b := range others {
					if got := gitmirror.SameRepository(a, b); got != (i == j) {
						t.Errorf("%s and %s: got %v", a, b, got)
					}
				}
			}
		}
	}
	if gitmirror.SameRepository("https://git.test:1/x", "https://git.test:2/x") || gitmirror.SameRepository("", "") {
		t.Error("two ports, or two bad addresses, are one repository")
	}
}

func TestIsLocal(t *testing.T) {
	for address, want := range map[string]string{"/a/b/": "/a/b", "file:///a%20b": "/a b", "a/b": "", "host:/a": "", "https://host/a": ""} {
		if got, ok := gitmirror.LocalDir(address); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v", address, got, ok)
		}
	}
}
