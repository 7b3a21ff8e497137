package gitmirror

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/torq-env/torq/grain/internal/filerules"
	"github.com/torq-env/torq/grain/internal/gitrepo"
)

const maxSubmoduleDepth = 8

type submodule struct {
	// name is relative to the snapshot, and path to the repository that holds it.
	name, path  string
	url, commit string
}

// queueSubmodule adds a submodule's folder. Its contents are added once the mirror is unlocked.
func (w *commitWalk) queueSubmodule(name, at string, commit plumbing.Hash, attributes filerules.Attributes) error {
	var settings config.Config
	if err := config.NewDecoder(strings.NewReader(w.gitmodules)).Decode(&settings); err != nil {
		// The decoder's error may quote an address with a password.
		return fmt.Errorf("%s cannot be read; see what `git submodule status` says", path.Join(w.top, ".gitmodules"))
	}
	for _, section := range settings.Section("submodule").Subsections {
		if path.Clean(section.Option("path")) != at {
			continue
		}
		w.AddDir(name)
		if section.Option("update") != "none" {
			w.submodules = append(w.submodules, submodule{name: name, path: at, url: section.Option("url"), commit: commit.String()})
		}
		return nil
	}
	w.withhold(name, "is a submodule that .gitmodules does not list", attributes)
	return nil
}

func (c checkout) addSubmodule(ctx context.Context, parent Mirror, from origin, sub submodule, depth int) error {
	if depth > maxSubmoduleDepth {
		return fmt.Errorf("submodules are nested more than %d deep", maxSubmoduleDepth)
	}
	if c.Room() < 0 {
		return nil
	}
	sum := sha256.Sum256([]byte(sub.url))
	m := Mirror{Dir: filepath.Join(parent.Dir, "modules", fmt.Sprintf("%x", sum[:16]))}
	if dir := filepath.Join(from.address.Path, sub.path); from.isLocal() && gitrepo.IsRoot(dir) {
		// A working tree has its submodules checked out, perhaps with commits that were never pushed.
		err := m.withLock(ctx, func(s *store) error {
			_, err := s.ensure(ctx, origin{address: &url.URL{Scheme: "file", Path: dir}}, sub.commit)
			return err
		})
		if err == nil {
			sub.url = dir
		}
	}
	own, err := from.submodule(sub.url)
	if err == nil {
		err = own.explain(c.addRepository(ctx, m, own, sub.commit, sub.name, depth))
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w (if no blueprint needs it, set `update = none` for it in .gitmodules)", err)
	}
	return err
}

// submodule returns where a submodule is, with o's credentials only if that is o's own host and port.
func (o origin) submodule(address string) (origin, error) {
	at, err := o.locate(address)
	switch {
	case err != nil:
		return origin{}, err
	case at.Scheme == "file" && !o.isLocal():
		return origin{}, errors.New("its address is a local path, which a remote repository may not name; give it a relative or an https:// address")
	case at.Hostname() == o.address.Hostname() && at.Port() == "" && (at.Scheme == "ssh") != (o.address.Scheme == "ssh"):
		// It is on the same host by the other protocol. Use o's protocol, for which there are credentials.
		at = &url.URL{Scheme: o.address.Scheme, Host: o.address.Host, Path: "/" + strings.TrimPrefix(at.Path, "/")}
		if o.address.Scheme == "ssh" && !path.IsAbs(o.address.Path) {
			at.Path = at.Path[1:]
		}
	}
	own := origin{Remote: Remote{CACert: o.CACert}, address: at}
	at.User = nil
	if sameOrigin(at, o.address) {
		own.Remote, at.User = o.Remote, o.address.User
	} else if at.Scheme == "ssh" {
		return origin{}, fmt.Errorf("it is on %s by SSH, and no key is given to another host; give it an https:// address", at.Host)
	}
	own.URL = at.String()
	return own, nil
}

func (o origin) locate(address string) (*url.URL, error) {
	if !strings.HasPrefix(address, "./") && !strings.HasPrefix(address, "../") {
		return ParseAddress(address)
	}
	at := *o.address
	if at.Path = path.Join(at.Path, address); strings.HasPrefix(at.Path, "-") {
		return nil, errAddress
	}
	return &at, nil
}
