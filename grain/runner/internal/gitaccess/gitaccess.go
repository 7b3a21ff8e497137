// Package gitaccess lends a repository's credentials to the git commands of one run, for its private modules. It writes
// them to the run's folder, and points git at them through GIT_CONFIG_* and GIT_SSH_COMMAND.
package gitaccess

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/workspace"
)

// sshScript stands in for ssh. Git gives options first, and the host and the command last.
const sshScript = `port=22 host= last=
for word; do
	[ "$last" = -p ] && port=$word
	host=$last last=$word
done
if [ "$(printf %%s "${host##*@}" | tr A-Z a-z)" = %[1]s ] && [ "$port" = %[2]s ]; then
	cd %[3]s && exec ssh -i key -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes -o ControlPath=none %[4]s "$@"
	exit 255
fi
own=%[5]s
[ -n "$own" ] || own=$(git config core.sshCommand)
[ -z "$own" ] || exec sh -c "$own"' "$@"' ssh "$@"
exec "${GIT_SSH:-ssh}" "$@"
`

// Lend has git use the repository's credentials for its host and port only. No variable holds a secret.
func Lend(w *workspace.Workspace) error {
	if w.GitAccess == nil {
		return nil
	}
	w.Mask.Add(w.GitAccess.Token, w.GitAccess.SSHKey)
	address, err := gitmirror.ParseAddress(w.GitAccess.URL)
	if err != nil {
		return err
	}
	dir := filepath.Join(w.Dir, "git-access")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	switch address.Scheme {
	case "http", "https":
		origin := address.Scheme + "://" + address.Host
		if err := lendToken(w, dir, origin); err != nil {
			return err
		}
		return lendCACert(w, dir, origin)
	case "ssh":
		return lendKey(w, dir, address)
	}
	return nil
}

func lendToken(w *workspace.Workspace, dir, origin string) error {
	token, user := w.GitAccess.Token, gitmirror.Remote(*w.GitAccess).TokenUser()
	if token == "" {
		return nil
	} else if user == "" {
		return lendBearerToken(w, dir, origin)
	}
	w.Mask.Add(base64.StdEncoding.EncodeToString([]byte(user + ":" + token)))
	file := filepath.Join(dir, "credential")
	// The empty value drops the agent's own helpers for this host, which would store the token.
	setGitConfig(w, "credential."+origin+".helper", "")
	setGitConfig(w, "credential."+origin+".helper", `!answer() { [ "$1" != get ] || cat `+hook.Quote(file)+`; }; answer`)
	return os.WriteFile(file, []byte("username="+user+"\npassword="+token+"\n"), 0o600)
}

// lendBearerToken sets a header, since a helper can give such a token only from git 2.46.
func lendBearerToken(w *workspace.Workspace, dir, origin string) error {
	file := filepath.Join(dir, "bearer")
	setGitConfig(w, "include.path", file)
	// After a redirect git would send the header to the new host.
	settings := fmt.Sprintf("[http %q]\n\textraHeader = %q\n\tfollowRedirects = false\n", origin, "Authorization: Bearer "+w.GitAccess.Token)
	return os.WriteFile(file, []byte(settings), 0o600)
}

func lendCACert(w *workspace.Workspace, dir, origin string) error {
	if w.GitAccess.CACert == "" {
		return nil
	}
	// The variable would outrank the setting for one host, so it becomes the setting for the rest.
	if general := w.Environ["GIT_SSL_CAINFO"]; general != "" {
		delete(w.Environ, "GIT_SSL_CAINFO")
		setGitConfig(w, "http.sslCAInfo", general)
	}
	file := filepath.Join(dir, "ca.pem")
	setGitConfig(w, "http."+origin+".sslCAInfo", file)
	return os.WriteFile(file, []byte(w.GitAccess.CACert), 0o600)
}

func lendKey(w *workspace.Workspace, dir string, address *url.URL) error {
	options := "-o StrictHostKeyChecking=yes -o UpdateHostKeys=no -o CheckHostIP=no"
	if w.GitAccess.KnownHosts != "" {
		options += " -o UserKnownHostsFile=known_hosts -o GlobalKnownHostsFile=/dev/null"
	}
	program := filepath.Join(dir, "ssh")
	script := fmt.Sprintf(sshScript, hook.Quote(address.Hostname()), hook.Quote(cmp.Or(address.Port(), "22")),
		hook.Quote(dir), options, hook.Quote(w.Environ["GIT_SSH_COMMAND"]))
	// Through sh, since a file just written may still be open in a child that another run forked.
	w.Environ["GIT_SSH_COMMAND"], w.Environ["GIT_SSH_VARIANT"] = "sh "+hook.Quote(program), "ssh"
	// OpenSSH reads no key with CRs, or without a last line end.
	key := strings.ReplaceAll(strings.TrimSpace(w.GitAccess.SSHKey), "\r", "") + "\n"
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "key"), []byte(key), 0o600),
		os.WriteFile(filepath.Join(dir, "known_hosts"), []byte(w.GitAccess.KnownHosts+"\n"), 0o600),
		os.WriteFile(program, []byte(script), 0o600),
	)
}

// setGitConfig adds a setting after those that the run's variables already give git.
func setGitConfig(w *workspace.Workspace, key, value string) {
	count, _ := strconv.Atoi(w.Environ["GIT_CONFIG_COUNT"])
	w.Environ[fmt.Sprint("GIT_CONFIG_KEY_", count)] = key
	w.Environ[fmt.Sprint("GIT_CONFIG_VALUE_", count)] = value
	w.Environ["GIT_CONFIG_COUNT"] = strconv.Itoa(count + 1)
}
