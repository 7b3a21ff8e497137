package gitmirror

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode"
)

var (
	scpLike      = regexp.MustCompile(`^(?:([^@/:]+)@)?(\[[0-9a-fA-F:.]+\]|[^@/:\[\]]+):([^:].*)$`)
	hostName     = regexp.MustCompile(`^[\w:][\w.:-]*$`)
	defaultPorts = map[string]string{"https": "443", "http": "80", "ssh": "22"}

	// No error about an address repeats it, since it may hold a secret.
	errAddress = errors.New("the address is not a git repository's; write it as https://host/path, ssh://git@host/path, " +
		"git@host:path, file:///path or an absolute path")
)

// ParseAddress reads any form of a repository's address. The result's scheme is https, http, ssh or file, and its host
// is in lower case, with no default port. An SSH path is what the host's git receives, so git@host:path has no leading
// slash.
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

// SameRepository reports whether two addresses have the same host and path, ignoring the scheme, the user, ".git" and a
// trailing slash. Ports are compared only if the schemes are equal.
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

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && portOf(a) == portOf(b)
}
