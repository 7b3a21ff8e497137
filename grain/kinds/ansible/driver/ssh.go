package driver

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/kinds/ansible"
)

// maxSocketDir leaves room for the names that Ansible and ssh give a socket, in the 104 bytes that its path may have.
const maxSocketDir = 75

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
	c.sockets, err = os.MkdirTemp("", "")
	c.environ = process.Environ{"PATH": pathList(d.own("ssh"), d.Environ["PATH"]), "ANSIBLE_SSH_CONTROL_PATH_DIR": c.sockets}
	if len(c.sockets) > maxSocketDir {
		c.environ["ANSIBLE_SSH_CONTROL_PATH"] = "none" // each task then logs in afresh
	}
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
