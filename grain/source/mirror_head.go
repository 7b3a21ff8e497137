package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

// tagsTimeout bounds the wait for a host that is asked only for the tags of a commit that the mirror has.
const tagsTimeout = 10 * time.Second

// Head is a commit with all that git would tell of it in a fresh clone: its branch, tags, history and origin.
type Head struct {
	Commit
	facts *gitFacts
}

// Key is the same for two heads only if their snapshots are. A commit's hash is not enough for that,
// since two branches may lead to it, and it may gain a tag.
func (h Head) Key() string { return fmt.Sprintf("%s-%x", h.Hash, sha256.Sum256(h.facts.encode())) }

// FetchHead is [Mirror.Fetch], with the tags. It always asks the remote, but if that fails for a full
// hash that the mirror has, the tags are those that it saw last.
func (m Mirror) FetchHead(ctx context.Context, remote Remote, ref Ref) (Head, error) {
	address, err := remote.check()
	if err != nil {
		return Head{}, err
	}
	var head Head
	err = m.use(ctx, func(s *objectStore) (err error) {
		head, err = s.fetchHead(ctx, remote, address, ref)
		return err
	})
	if err != nil {
		return Head{}, remote.explain(err)
	}
	if isRefName(branchPrefix + head.Branch) {
		head.facts.Branch = head.Branch
	}
	head.facts.addRemote("origin", remote.URL)
	return head, nil
}

// PackHead is [Mirror.Pack] for what [Mirror.FetchHead] returned.
func (m Mirror) PackHead(ctx context.Context, remote Remote, head Head, w io.Writer) (digest string, err error) {
	address, err := remote.check()
	if err != nil {
		return "", err
	}
	if head.KnownHosts != "" {
		remote.KnownHosts = head.KnownHosts
	}
	if digest, err = m.pack(ctx, origin{remote, address}, head, w); err != nil {
		return "", remote.explain(err)
	}
	return digest, nil
}

func (s *objectStore) fetchHead(ctx context.Context, remote Remote, address *url.URL, ref Ref) (head Head, err error) {
	asking, known := ctx, false
	if plumbing.IsHash(ref.Commit) {
		if hash, err := s.findCommit(strings.ToLower(ref.Commit)); err == nil {
			var cancel context.CancelFunc
			asking, cancel = context.WithTimeout(ctx, tagsTimeout)
			defer cancel()
			head.Hash, known = hash.String(), true
		}
	}
	if fetched, err := s.ask(asking, remote, address, ref, true); err == nil {
		head.Commit = fetched
	} else if !known || errors.Is(err, errDamaged) {
		return head, err
	}
	hash := plumbing.NewHash(head.Hash)
	if address.Scheme != "file" {
		head.facts, err = s.describe(ctx, hash, s.savedTags(), ".")
		return head, err
	}
	// The mirror of a local repository has no history or tags, so without the repository git can tell nothing.
	head.facts = &gitFacts{}
	if local, err := openLocal(address.Path); err == nil {
		defer local.Close()
		if facts, err := local.describe(ctx, hash, s.savedTags(), "."); err == nil {
			head.facts = facts
		}
	}
	return head, ctx.Err()
}

// saveTags notes the repository's tags of this moment.
func (s *objectStore) saveTags(refs refList) error {
	var text []byte
	for _, name := range refs.names(tagPrefix) {
		if isRefName(tagPrefix + name) {
			text = fmt.Appendln(text, refs.hashes[tagPrefix+name], name)
		}
	}
	if err := os.WriteFile(s.path("tags.new"), text, 0o600); err != nil {
		return s.fault(err)
	}
	return s.fault(os.Rename(s.path("tags.new"), s.path("tags")))
}

func (s *objectStore) savedTags() refList {
	refs := refList{hashes: map[string]plumbing.Hash{}}
	for line := range strings.Lines(readOptional(s.path("tags"))) {
		digits, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs.hashes[tagPrefix+name] = plumbing.NewHash(digits)
	}
	return refs
}
