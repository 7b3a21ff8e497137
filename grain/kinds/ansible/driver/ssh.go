package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/kinds/ansible"
)

// sshClient is OpenSSH as one run uses it.
//
// Scripts on the PATH give ssh, scp and sftp a configuration of the run's own. Unlike Ansible's ssh_common_args, an
// inventory does not replace that by accident, and it also holds for a jump host.
type sshClient struct {
	environ process.Environ
	// binary is the real ssh, and is empty if the agent has none.
	binary, knownHosts, sockets string
	// given is true if the grain names the keys, so that none is pinned.
	given bool
}

func (d *driver) newSSHClient(checksKeys bool) (c *sshClient, err error) {
	c = &sshClient{binary: d.onPath("ssh"), knownHosts: d.own("known_hosts")}
	keys, err := givenKeys(d.Spec.Values[ansible.HostKey])
	if err != nil {
		return nil, err
	}
	if c.given = keys != ""; !c.given && checksKeys {
		keys = d.pinnedKeys()
	}
	files := map[string]string{c.knownHosts: keys, d.own("ssh_config"): c.config()}
	for _, name := range []string{"ssh", "scp", "sftp"} {
		if path := d.onPath(name); path != "" {
			words := []string{path, "-F", d.own("ssh_config")}
			for _, rule := range c.firmRules() {
				words = append(words, "-o", rule)
			}
			files[d.own("ssh", name)] = "#!/bin/sh\nexec " + shellWords(words) + " \"$@\"\n"
		}
	}
	if err := os.Mkdir(d.own("ssh"), 0o700); err != nil {
		return nil, err
	}
	for path, content := range files {
		if err := writeProgram(path, content); err != nil {
			return nil, err
		}
	}
	// In a shared folder, another run could use this one's logins, and this one would skip its check of the keys.
	c.sockets, err = process.SocketDir()
	c.environ = process.Environ{"PATH": pathList(d.own("ssh"), d.Environ["PATH"]), "ANSIBLE_SSH_CONTROL_PATH_DIR": c.sockets}
	return c, err
}

// writeProgram keeps other runs from forking meanwhile: their child would hold the file open, and it could not be run.
func writeProgram(path, content string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(content), 0o700)
}

func shellWords(words []string) string {
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}

// firmRules beat every other setting, since ssh keeps the first value that it is given.
func (c *sshClient) firmRules() []string {
	if !c.given {
		return nil
	}
	return []string{"StrictHostKeyChecking yes", "UserKnownHostsFile " + c.quotedKnownHosts(), "GlobalKnownHostsFile /dev/null"}
}

func (c *sshClient) quotedKnownHosts() string {
	return `"` + strings.NewReplacer(`%`, `%%`, `"`, `\"`, `\`, `\\`).Replace(c.knownHosts) + `"`
}

// config lets the user's own settings beat torq's defaults, and those the system's.
func (c *sshClient) config() string {
	const system = "/etc/ssh/ssh_config"
	lines := append(c.firmRules(), "Include ~/.ssh/config", "StrictHostKeyChecking accept-new",
		"UserKnownHostsFile "+c.quotedKnownHosts()+" ~/.ssh/known_hosts", "HashKnownHosts no", "UpdateHostKeys no", "CheckHostIP no",
		"ServerAliveInterval 15", "ServerAliveCountMax 8")
	// ssh refuses to include a file of another user's, and in a user namespace root's files are nobody's.
	if info, err := os.Stat(system); err == nil && info.Sys().(*syscall.Stat_t).Uid == 0 {
		lines = append(lines, "Include "+system)
	}
	return strings.Join(lines, "\n") + "\n"
}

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

// close ends the connections that ssh keeps open for further tasks.
func (c *sshClient) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*process.Linger)
	defer cancel()
	entries, _ := os.ReadDir(c.sockets)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSocket && c.binary != "" {
			args := []string{"-F", "/dev/null", "-O", "exit", "-S", filepath.Join(c.sockets, entry.Name()), "unused"}
			_ = process.Command{Path: c.binary, Args: args}.Run(ctx) // if it stays, it ends within a minute
		}
	}
	_ = os.RemoveAll(c.sockets)
}
