package driver

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/ansible"
)

// givenKeys turns host-key, which is a text or a list of them, into a known_hosts file. A bare key holds for every
// host, as its own key or as that of the authority that signed it.
func givenKeys(value grain.Value) (string, error) {
	texts := []string{value.Text()}
	var list []string
	if json.Unmarshal([]byte(value.Text()), &list) == nil {
		texts = list
	}
	var file strings.Builder
	for line := range strings.Lines(strings.Join(texts, "\n")) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if _, _, names, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil && len(names) == 0 {
			fmt.Fprintf(&file, "* %s\n@cert-authority * %[1]s\n", line)
		} else if _, _, _, _, _, err := ssh.ParseKnownHosts([]byte(line)); err == nil {
			file.WriteString(line + "\n")
		} else {
			return "", errors.New(ansible.HostKey + ` must be public keys, as in "ssh-ed25519 AAAA…", or lines of a known_hosts file`)
		}
	}
	return file.String(), nil
}

var newKeyNotice = regexp.MustCompile(`Permanently added '([^']+)'`)

// pins returns the keys to keep. A host that refused the login is left out: its address may still be another
// machine's, or its keys not yet the final ones.
func (c *sshClient) pins(events *events) string {
	content, err := os.ReadFile(c.knownHosts)
	if err != nil || c.given {
		return ""
	}
	var refused []string
	for _, failure := range events.failures {
		for _, notice := range newKeyNotice.FindAllStringSubmatch(failure.Text, -1) {
			if failure.Event == "unreachable" {
				refused = append(refused, notice[1])
			}
		}
	}
	var kept strings.Builder
	for line := range strings.Lines(string(content)) {
		if host, _, _ := strings.Cut(line, " "); strings.HasSuffix(line, "\n") && !slices.Contains(refused, host) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// advice follows the failures, if one is of a kind that has a known mend.
func (c *sshClient) advice(failures string) string {
	switch {
	case c.binary == "" && strings.Contains(failures, "ssh"):
		return "\nThe agent has no ssh on its PATH; install OpenSSH's client"
	case !strings.Contains(failures, "Host key verification failed"):
		return ""
	case c.given:
		return "\nThe host's key is not in " + ansible.HostKey + "; check the address and that key"
	}
	return "\nThe host's key is not the one that is known for it; if the host was rebuilt, give its new key as " + ansible.HostKey
}
