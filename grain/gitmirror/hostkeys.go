package gitmirror

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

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
