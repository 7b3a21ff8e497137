package gitmeta

import (
	"context"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

// ReadAround reads the facts of the working tree that dir is in, at any depth.
func ReadAround(ctx context.Context, dir string) *Metadata {
	top, ok := gitrepo.FindRoot(dir)
	folder, err := filepath.Rel(top, dir)
	if !ok || err != nil {
		return &Metadata{}
	}
	return ReadWorktree(ctx, top, filepath.ToSlash(folder))
}

// ReadWorktree reads the facts of the working tree whose .git is in top, for a snapshot of its folder,
// which is "." for all of it. A repository that cannot be read counts as none: most grains never ask
// git, and git fails for those that do.
func ReadWorktree(ctx context.Context, top, folder string) *Metadata {
	repo, ok := gitrepo.OpenWorktree(top)
	s, err := gitrepo.OpenLocal(top)
	if err != nil {
		return &Metadata{}
	}
	defer s.Close()
	refs, err := s.Refs()
	if !ok || err != nil {
		return &Metadata{}
	}
	f := &Metadata{}
	if head, ok := refs.Hashes["HEAD"]; ok {
		if f, err = ReadCommit(ctx, s, head, refs, folder); err != nil {
			return &Metadata{}
		}
	}
	if plumbing.ReferenceName(refs.Head).IsBranch() && gitrepo.IsRefName(refs.Head) {
		f.Branch = strings.TrimPrefix(refs.Head, gitrepo.BranchPrefix)
	}
	own := filepath.Join(repo.CommonDir, "config")
	gitrepo.EachSection(own, 0, f.addRemotes)
	if digits, err := strconv.Atoi(gitrepo.CoreSetting(own, "abbrev", "auto")); err == nil && digits >= 4 && digits <= 40 && f.Commit != "" {
		f.Abbrev = digits
	}
	return f
}

func (f *Metadata) addRemotes(section *config.Section) {
	if !section.IsName("remote") {
		return
	}
	for _, remote := range section.Subsections {
		for _, address := range remote.OptionAll("url") {
			f.AddRemote(remote.Name, address)
		}
	}
}

func (f *Metadata) AddRemote(name, address string) {
	if address = withoutCredentials(address); address == "" || !remoteName.MatchString(name) {
		return
	}
	if f.Remotes == nil {
		f.Remotes = map[string][]string{}
	}
	f.Remotes[name] = append(f.Remotes[name], address)
}

var (
	// An address may start with the name of a helper, as in codecommit::us-east-1://infra.
	urlParts    = regexp.MustCompile(`^((?:[\w+.-]+::)?([\w+.-]+)://)(?:([^/]*)@)?([^?#]*)`)
	scpPassword = regexp.MustCompile(`^([^/@:]*):[^/]*@([^/@]*:)`)
)

// withoutCredentials keeps the rest of an address as it is written. It returns nothing where it cannot tell them apart.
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
	// Over HTTP a token may stand in the user's place.
	if user, _, _ = strings.Cut(user, ":"); user != "" && strings.Contains(scheme, "ssh") {
		return start + user + "@" + rest
	}
	return start + rest
}
