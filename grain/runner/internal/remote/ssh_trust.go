package remote

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// trust is what a host's key is checked against. With nothing in it, the first key is pinned.
type trust struct {
	address, setting           string
	keys, authorities, revoked []ssh.PublicKey
	pinned                     bool
	onKey                      func(address, key string)
}

// mismatch is the error for a host that is not the expected one.
type mismatch struct{ error }

func newTrust(prefix, given, address string, options Options) (*trust, error) {
	t := &trust{address: address, setting: "`" + prefix + "host-key`", onKey: options.OnKey}
	if given == "" {
		if given = options.KnownKeys[address]; given == "" {
			return t, nil
		}
		t.pinned = true
	}
	malformed := fmt.Errorf("%s must be a public key, as in \"ssh-ed25519 AAAA…\", or lines of a known_hosts file", t.setting)
	for line := range strings.Lines(given) {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		marker := ""
		if strings.HasPrefix(words[0], "@") {
			marker, words = words[0], words[1:]
		}
		// A known_hosts line's names are read as an authorized key's options.
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(strings.Join(words, " ")))
		switch {
		case err != nil:
			return nil, malformed
		case marker == "@revoked":
			t.revoked = append(t.revoked, key)
		case marker == "@cert-authority":
			t.authorities = append(t.authorities, key)
		case marker != "":
			return nil, malformed
		case t.pinned:
			t.keys = append(t.keys, key)
		default: // as in Terraform, it may be either
			t.keys, t.authorities = append(t.keys, bareKey(key)), append(t.authorities, key)
		}
	}
	if t.empty() {
		return nil, malformed
	}
	return t, nil
}

func (t *trust) empty() bool { return len(t.keys)+len(t.authorities) == 0 }

func (t *trust) mayBeAuthority() bool { return len(t.keys) > 0 && len(t.authorities) > 0 }

// algorithms puts first those of the keys that are expected, since a host has several and shows one.
// The others stay, so that a wrong host is told by its fingerprint.
func (t *trust) algorithms(certificatesFirst bool) []string {
	certificatesFirst = certificatesFirst || len(t.keys) == 0 && len(t.authorities) > 0
	rank := func(algorithm string) int {
		keyType := algorithm
		if strings.HasPrefix(algorithm, "rsa-sha2-") {
			keyType = ssh.KeyAlgoRSA
		}
		switch certificate := strings.Contains(algorithm, "-cert-"); {
		case certificate && certificatesFirst:
			return 0
		case certificate:
			return 3
		case slices.ContainsFunc(t.keys, func(key ssh.PublicKey) bool { return key.Type() == keyType }):
			return 1
		}
		return 2
	}
	algorithms := append(ssh.SupportedAlgorithms().HostKeys, ssh.KeyAlgoRSA)
	slices.SortStableFunc(algorithms, func(a, b string) int { return rank(a) - rank(b) })
	return algorithms
}

func (t *trust) check(shown ssh.PublicKey) error {
	key := bareKey(shown)
	certificate, _ := shown.(*ssh.Certificate)
	switch {
	case hasKey(t.revoked, key) || certificate != nil && hasKey(t.revoked, certificate.SignatureKey):
		return permanent{fmt.Errorf("%s revokes its host key, %s", t.setting, fingerprints(key))}
	case t.empty() || hasKey(t.keys, key):
		return nil
	case certificate != nil && hasKey(t.authorities, certificate.SignatureKey):
		checker := ssh.CertChecker{IsHostAuthority: func(ssh.PublicKey, string) bool { return true }}
		if err := checker.CheckHostKey(t.address, nil, certificate); err != nil {
			return permanent{fmt.Errorf("its host certificate is not valid: %w", err)}
		}
		return nil
	case t.pinned:
		return permanent{mismatch{fmt.Errorf("its host key is %s, but was %s at first use; if the host was rebuilt, give its new key as %s",
			fingerprints(key), fingerprints(t.keys...), t.setting)}}
	}
	return permanent{mismatch{fmt.Errorf("its host key is %s, but must be, or be signed by, %s; check the address and %s",
		fingerprints(key), fingerprints(slices.Concat(t.keys, t.authorities)...), t.setting)}}
}

// pin comes after the login: until then the address may be another machine's, or the keys not yet the final ones.
func (t *trust) pin(shown ssh.PublicKey) {
	if !t.empty() {
		return
	}
	t.keys, t.pinned = []ssh.PublicKey{bareKey(shown)}, true
	if t.onKey != nil {
		t.onKey(t.address, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(t.keys[0]))))
	}
}

func bareKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func hasKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(k ssh.PublicKey) bool { return sameKey(k, key) })
}

func fingerprints(keys ...ssh.PublicKey) string {
	var texts []string
	for _, key := range keys {
		if text := key.Type() + " " + ssh.FingerprintSHA256(key); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, " or ")
}
