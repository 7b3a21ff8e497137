package gitmirror

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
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

var (
	scpLike      = regexp.MustCompile(`^(?:([^@/:]+)@)?(\[[0-9a-fA-F:.]+\]|[^@/:\[\]]+):([^:].*)$`)
	hostName     = regexp.MustCompile(`^[\w:][\w.:-]*$`)
	defaultPorts = map[string]string{"https": "443", "http": "80", "ssh": "22"}

	// No error about an address repeats it, since it may hold a secret.
	errAddress = errors.New("the address is not a git repository's; write it as https://host/path, ssh://git@host/path, " +
		"git@host:path, file:///path or an absolute path")
)

// ParseAddress reads any form of a repository's address. The result's scheme is https, http, ssh
// or file, and its host is in lower case and has no default port. An SSH path is as the host's git
// will get it, so that of git@host:path has no first slash.
func ParseAddress(address string) (*url.URL, error) {
	if strings.ContainsFunc(address, unicode.IsControl) {
		return nil, errAddress
	}
	if path.IsAbs(address) {
		return &url.URL{Scheme: "file", Path: path.Clean(address)}, nil
	}
	u, err := url.Parse(address)
	if match := scpLike.FindStringSubmatch(address); match != nil && !strings.Contains(address, "://") {
		u, err = &url.URL{Scheme: "ssh", Host: match[2], Path: match[3]}, nil
		if match[1] != "" {
			u.User = url.User(match[1])
		} else if first, _, _ := strings.Cut(u.Path, "/"); strings.Contains(first, "@") {
			return nil, errAddress // user:password@host
		}
	}
	switch {
	case err != nil:
		return nil, errAddress
	case u.RawQuery != "" || u.Fragment != "" || u.Scheme == "ssh" && strings.Contains(u.Path, "?"):
		return nil, errors.New(`the address has a "?" or "#" part; remove it, and give any branch or token separately`)
	case u.Scheme == "file" && (u.Host == "" || u.Host == "localhost") && u.User == nil && path.IsAbs(u.Path):
		return &url.URL{Scheme: "file", Path: path.Clean(u.Path)}, nil
	case defaultPorts[u.Scheme] == "" || !hostName.MatchString(u.Hostname()):
		return nil, errAddress
	case u.Scheme == "ssh" && (strings.Trim(u.Path, "/") == "" || u.Path[0] == '-'):
		return nil, errAddress
	}
	u.Host = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(u.Host), ":"+defaultPorts[u.Scheme]), ":")
	u.Path, u.RawPath, u.ForceQuery = strings.TrimRight(u.Path, "/"), "", false
	if u.Scheme == "ssh" && strings.HasPrefix(u.Path, "/~") {
		u.Path = u.Path[1:]
	}
	return u, nil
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
		// Some hosts take a token in the user's place.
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

// SameRepository reports whether two addresses have one host and path, whatever their scheme,
// user, ".git" or last slash. Ports count only within a scheme.
func SameRepository(a, b string) bool {
	x, errX := ParseAddress(a)
	y, errY := ParseAddress(b)
	if errX != nil || errY != nil {
		return false
	}
	name := func(u *url.URL) string { return strings.Trim(strings.TrimSuffix(u.Path, ".git"), "/") }
	return x.Hostname() == y.Hostname() && name(x) == name(y) && (x.Scheme != y.Scheme || x.Port() == y.Port())
}

// LocalDir returns the folder that a file:// address or an absolute path names.
func LocalDir(url string) (dir string, ok bool) {
	u, err := ParseAddress(url)
	if err != nil || u.Scheme != "file" {
		return "", false
	}
	return u.Path, true
}

func portOf(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }

// failure is an error whose text is fit to show, whatever a host put in it.
type failure struct {
	text  string
	cause error
}

func (f *failure) Error() string { return f.text }

// Is stands in for Unwrap, which would expose the cause's text with its secrets.
func (f *failure) Is(target error) bool { return errors.Is(f.cause, target) }

// explain names the repository, whose address has been checked, in an error about it.
func (r Remote) explain(err error) error {
	text := r.URL + ": " + err.Error()
	if r.Token != "" {
		_, credentials := r.authorization()
		text = strings.NewReplacer(r.Token, "***", credentials, "***").Replace(text)
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), unicode.IsControl)
	return &failure{text: strings.Join(words, " "), cause: err}
}
