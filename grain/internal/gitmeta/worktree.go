package gitmeta

import (
	"context"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

// ReadWorktree reads the metadata for a snapshot of dir, which may be at any depth in a working tree. A repository that
// cannot be read counts as none: most grains never run git, and it fails for those that do.
func ReadWorktree(ctx context.Context, dir string) *Metadata {
	repo, ok := gitrepo.FindWorktree(dir)
	if !ok {
		return &Metadata{}
	}
	objects, err := gitrepo.OpenLocal(repo.Root)
	if err != nil {
		return &Metadata{}
	}
	defer objects.Close()
	refs, err := objects.Refs()
	if err != nil {
		return &Metadata{}
	}
	m, settings := &Metadata{}, repo.Config()
	if head, ok := refs.Hashes["HEAD"]; ok {
		if m, err = ReadCommit(ctx, objects, head, refs, path.Join(".", dir[len(repo.Root):])); err != nil {
			return &Metadata{}
		}
		if digits, _ := strconv.Atoi(settings.Core("abbrev", "auto")); digits >= 4 && digits <= 40 {
			m.Abbrev = digits
		}
	}
	if branch, ok := strings.CutPrefix(refs.Head, gitrepo.BranchPrefix); ok && gitrepo.IsRefName(refs.Head) {
		m.Branch = branch
	}
	for _, section := range settings {
		for _, remote := range section.Subsections {
			if section.IsName("remote") {
				m.AddRemote(remote.Name, remote.OptionAll("url")...)
			}
		}
	}
	return m
}

// AddRemote records a remote's addresses without their credentials.
func (m *Metadata) AddRemote(name string, addresses ...string) {
	if m.Remotes == nil {
		m.Remotes = map[string][]string{}
	}
	for _, address := range addresses {
		if address = withoutCredentials(address); address != "" && remoteName.MatchString(name) {
			m.Remotes[name] = append(m.Remotes[name], address)
		}
	}
}

var (
	// An address may start with the name of a helper, as in codecommit::us-east-1://infra.
	urlParts    = regexp.MustCompile(`^((?:[\w+.-]+::)?([\w+.-]+)://)(?:([^/]*)@)?([^?#]*)`)
	scpPassword = regexp.MustCompile(`^([^/@:]*):[^/]*@([^/@]*:)`)
)

// withoutCredentials keeps the rest of an address as written. It returns "" if it cannot tell which part is secret.
func withoutCredentials(address string) string {
	parts := urlParts.FindStringSubmatch(address)
	switch {
	case gitrepo.HasControl(address):
		return ""
	case parts == nil && strings.Contains(address, "::") && !strings.Contains(address, "["):
		return "" // a helper's own syntax, such as the command of ext::
	case parts == nil:
		return scpPassword.ReplaceAllString(address, "$1@$2")
	}
	start, scheme, user, rest := parts[1], parts[2], parts[3], parts[4]
	host, _, _ := strings.Cut(rest, "/")
	if after := address[len(parts[0])-len(rest):]; user == "" && strings.Contains(host, ":") && strings.Contains(after, "@") {
		return "" // what looks like a host and port may be a user and the start of a password
	}
	// The user is kept only for SSH, since over HTTP it may be a token.
	if user, _, _ = strings.Cut(user, ":"); user != "" && strings.Contains(scheme, "ssh") {
		return start + user + "@" + rest
	}
	return start + rest
}
