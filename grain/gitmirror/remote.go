package gitmirror

import (
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"

	"github.com/torq-env/torq/grain/egress"
)

// Remote is a git repository and how to sign in to it.
type Remote struct {
	URL string
	// Username and Token are for HTTP. The name may be empty: see [Remote.TokenUser].
	Username, Token string
	// SSHKey is a private key in PEM form, and KnownHosts holds lines as in a known_hosts file.
	SSHKey, KnownHosts string
	// CACert holds roots in PEM form, which are trusted beside the system's.
	CACert string
}

// CheckRemote says what is wrong with an address or its credentials, without using the network.
func CheckRemote(r Remote) error {
	_, err := r.check()
	return err
}

// origin is a remote that has been checked, with its parsed address.
type origin struct {
	Remote
	address *url.URL
}

func (o origin) isLocal() bool { return o.address.Scheme == "file" }

func (r Remote) check() (origin, error) {
	u, err := ParseAddress(r.URL)
	if err != nil {
		return origin{}, err
	}
	if err := egress.CheckHost(u.Hostname()); err != nil {
		return origin{}, fmt.Errorf("the repository cannot be used: %w", err)
	}
	switch u.Scheme {
	case "ssh":
		err = r.checkSSH(u)
	case "file":
		if r != (Remote{URL: r.URL}) {
			err = errors.New("a local repository takes no credentials; leave them out")
		}
	default:
		err = r.checkHTTP(u)
	}
	return origin{r, u}, err
}

func (r Remote) checkHTTP(u *url.URL) error {
	switch {
	case u.User != nil:
		// Even a user name alone is refused, since some hosts take a token there.
		return errors.New(`the address holds a user name, password or token; remove all up to the "@", and give them separately`)
	case r.SSHKey != "" || r.KnownHosts != "":
		return errors.New("an SSH key or host key does not fit an HTTP address; give a token, or the repository's SSH address")
	case r.Username != "" && r.Token == "":
		return errors.New("a user name needs a token; give one, or leave the name out")
	case strings.ContainsFunc(r.Username+r.Token, unicode.IsControl):
		return errors.New("the token or user name holds a line end or another control character; remove it")
	case strings.Contains(r.Username, ":"):
		return errors.New(`the user name holds a ":"; give the name and the token separately`)
	case r.CACert != "" && u.Scheme != "https":
		return errors.New("a CA certificate needs an https:// address; change the address, or leave the certificate out")
	case r.CACert != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(r.CACert)):
		return errors.New("the CA certificate cannot be read; give it in PEM form, from -----BEGIN CERTIFICATE-----")
	}
	return nil
}

func (r Remote) checkSSH(u *url.URL) error {
	_, hasPassword := u.User.Password()
	switch {
	case hasPassword:
		return errors.New("the address holds a password; remove it, and give an SSH key")
	case r.Token != "" || r.CACert != "":
		return errors.New("a token or CA certificate does not fit an SSH address; give an SSH key, or the repository's https:// address")
	case r.SSHKey == "":
		return errors.New("an SSH address needs an SSH key, as the server's own keys are never used; give one, or the repository's https:// address")
	}
	if _, err := parseKey(r.SSHKey); err != nil {
		return err
	}
	for i, line := range strings.Split(r.KnownHosts, "\n") {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !isHostKeyLine(line) {
			return fmt.Errorf("line %d of the known hosts cannot be read; give lines as ssh-keyscan prints them", i+1)
		}
	}
	return nil
}

func parseKey(text string) (ssh.Signer, error) {
	key, err := ssh.ParsePrivateKey([]byte(text))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, errors.New("the SSH key has a passphrase; give a key without one, such as a deploy key made for torq")
	}
	if err != nil {
		return nil, errors.New("the SSH key cannot be read; give the private key, not the .pub file, from its -----BEGIN line to its -----END line")
	}
	return key, nil
}

// redactedError has a text that is safe to show, whatever a host put in its cause.
type redactedError struct {
	text  string
	cause error
}

func (f *redactedError) Error() string { return f.text }

// Is stands in for Unwrap, which would expose the cause's text with its secrets.
func (f *redactedError) Is(target error) bool { return errors.Is(f.cause, target) }

// explain adds the checked address to an error, and removes credentials and control characters from it.
func (r Remote) explain(err error) error {
	if err == nil {
		return nil
	}
	text := r.URL + ": " + err.Error()
	if r.Token != "" {
		_, credentials := r.authorization()
		text = strings.NewReplacer(r.Token, "***", credentials, "***").Replace(text)
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), unicode.IsControl)
	return &redactedError{text: strings.Join(words, " "), cause: err}
}

// TokenUser returns the user name that the token is sent with, or "" for a bearer token. GitHub, Gitea, Azure DevOps
// and GitLab's access tokens take any name. The other kinds are recognised by their prefix.
func (r Remote) TokenUser() string {
	address, err := ParseAddress(r.URL)
	switch {
	case r.Username != "":
		return r.Username
	case strings.HasPrefix(r.Token, "BBDC-"): // Bitbucket Data Center, where a project's or repository's token has no user
		return ""
	case strings.HasPrefix(r.Token, "ATAT"): // an Atlassian account's API token
		return "x-bitbucket-api-token-auth"
	case strings.HasPrefix(r.Token, "ATCT"), err == nil && address.Hostname() == "bitbucket.org":
		return "x-token-auth"
	case strings.HasPrefix(r.Token, "glcbt-"): // a GitLab job's token
		return "gitlab-ci-token"
	}
	return "x-access-token"
}

// authorization returns the two parts of the header that carries the token.
func (r Remote) authorization() (scheme, credentials string) {
	if user := r.TokenUser(); user != "" {
		return "Basic", base64.StdEncoding.EncodeToString([]byte(user + ":" + r.Token))
	}
	return "Bearer", r.Token
}
