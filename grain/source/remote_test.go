package source_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/torq-env/torq/grain/source"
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
		remote source.Remote
		want   string
	}{
		{source.Remote{URL: web}, ""},
		{source.Remote{URL: "http://[::1]:3000/infra", Username: "me", Token: "MARKER"}, ""},
		{source.Remote{URL: shell, SSHKey: key, KnownHosts: "# none yet\n"}, ""},
		{source.Remote{URL: "ssh://git.test:2222/~me/infra", SSHKey: key}, ""},
		{source.Remote{URL: "file:///srv/infra"}, ""},
		{source.Remote{URL: "/srv/my infra"}, ""},
		{source.Remote{}, "not a git repository's"},
		{source.Remote{URL: "../infra"}, "absolute path"},
		{source.Remote{URL: "file://infra/x"}, "not a git repository's"},
		{source.Remote{URL: "git://git.test/infra"}, "https://host/path"},
		{source.Remote{URL: "git::" + web}, "not a git repository's"},
		{source.Remote{URL: "-host:infra", SSHKey: key}, "not a git repository's"},
		{source.Remote{URL: "git@git.test:--help", SSHKey: key}, "not a git repository's"},
		{source.Remote{URL: "me:MARKER@git.test:infra", SSHKey: key}, "not a git repository's"},
		{source.Remote{URL: "https://me:MARKER%@git.test/infra"}, "not a git repository's"},
		{source.Remote{URL: "https://me:MARKER@git.test/infra"}, "give them separately"},
		{source.Remote{URL: "https://MARKER@git.test/infra"}, "give them separately"},
		{source.Remote{URL: web + "?token=MARKER"}, "remove it"},
		{source.Remote{URL: "ssh://git:MARKER@git.test/infra", SSHKey: key}, "holds a password"},
		{source.Remote{URL: web, SSHKey: key}, "does not fit"},
		{source.Remote{URL: web, Username: "me"}, "needs a token"},
		{source.Remote{URL: web, Token: "MARKER\n"}, "line end"},
		{source.Remote{URL: web, CACert: "MARKER"}, "PEM"},
		{source.Remote{URL: shell, Token: "MARKER"}, "does not fit"},
		{source.Remote{URL: shell}, "needs an SSH key"},
		{source.Remote{URL: shell, SSHKey: "ssh-ed25519 MARKER"}, "not the .pub file"},
		{source.Remote{URL: shell, SSHKey: newKey(t, "locked")}, "passphrase"},
		{source.Remote{URL: shell, SSHKey: key, KnownHosts: "\nMARKER"}, "line 2"},
		{source.Remote{URL: "/srv/infra", Token: "MARKER"}, "takes no credentials"},
	} {
		got := ""
		if err := source.CheckRemote(c.remote); err != nil {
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
					if got := source.SameRepository(a, b); got != (i == j) {
						t.Errorf("%s and %s: got %v", a, b, got)
					}
				}
			}
		}
	}
	if source.SameRepository("https://git.test:1/x", "https://git.test:2/x") || source.SameRepository("", "") {
		t.Error("two ports, or two bad addresses, are one repository")
	}
}

func TestIsLocal(t *testing.T) {
	for address, want := range map[string]string{"/a/b/": "/a/b", "file:///a%20b": "/a b", "a/b": "", "host:/a": "", "https://host/a": ""} {
		if got, ok := source.IsLocal(address); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v", address, got, ok)
		}
	}
}
