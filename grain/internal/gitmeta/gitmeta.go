// Package gitmeta is the git metadata that a snapshot carries, so that `git rev-parse`, `git describe` and the like
// answer in a run as they did in the original repository.
//
// [ReadCommit] and [ReadWorktree] copy the branch, tags, remotes, recent commits and their trees, but no file's
// content. [Metadata.WriteRepository] builds a .git folder from them. Where git would need something that was not
// copied, it fails rather than give a wrong answer.
package gitmeta

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

const maxEncoded = 32 << 20

// Metadata is stored in a snapshot as JSON, so any change to its fields changes digests. It holds values and none of
// git's own files, which could name commands for git to run. The zero value is a folder with no repository.
type Metadata struct {
	// Commit is empty before the first one, and Branch if HEAD is detached.
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Tags has the hash of a commit or of a tag object, by name.
	Tags map[string]string `json:"tags,omitempty"`
	// Remotes has addresses without credentials, by name.
	Remotes map[string][]string `json:"remotes,omitempty"`
	// Abbrev is the length of a short hash, which git would work out from objects that are not here.
	Abbrev int `json:"abbrev,omitempty"`
	// Shallow has the commits whose parents the repository itself lacked.
	Shallow []string `json:"shallow,omitempty"`
	// Cutoffs has the commits at which the copied history stops, and `git describe` must fail.
	Cutoffs []string `json:"barred,omitempty"`
	// Subtrees maps a commit's tree to the one that replaces it, if the snapshot is of a folder in the repository.
	Subtrees map[string]string `json:"subtrees,omitempty"`
	Objects  []gitObject       `json:"objects,omitempty"`
}

// gitObject is a commit, a tag or a tree.
type gitObject struct {
	Type    plumbing.ObjectType `json:"type"`
	Content []byte              `json:"content"`
}

var (
	fullHash   = regexp.MustCompile(`^[0-9a-f]{40}$`)
	remoteName = regexp.MustCompile(`^[\w./@+-]+$`)
)

// Encode returns the stored form.
func (m *Metadata) Encode() []byte {
	text, _ := json.Marshal(m) // these types always encode
	return text
}

// Decode reads untrusted metadata, checks that it is safe to write to disk, and also returns its digest.
func Decode(r io.Reader) (*Metadata, string, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxEncoded+1))
	if err != nil {
		return nil, "", err
	}
	if len(text) > maxEncoded {
		return nil, "", errors.New("they are too large")
	}
	m := &Metadata{}
	if err := json.Unmarshal(text, m); err != nil {
		return nil, "", err
	}
	return m, fmt.Sprintf("%x", sha256.Sum256(text)), m.check()
}

func (m *Metadata) check() error {
	hashes := slices.Concat(m.Shallow, m.Cutoffs, slices.Collect(maps.Values(m.Tags)))
	for tree, subtree := range m.Subtrees {
		hashes = append(hashes, tree, subtree)
	}
	if m.Commit != "" {
		hashes = append(hashes, m.Commit)
	}
	for _, hash := range hashes {
		if !fullHash.MatchString(hash) {
			return fmt.Errorf("%q is not a hash", hash)
		}
	}
	for name := range m.Tags {
		if !gitrepo.IsRefName(gitrepo.TagPrefix + name) {
			return fmt.Errorf("%q is not a tag's name", name)
		}
	}
	for name, addresses := range m.Remotes {
		if !remoteName.MatchString(name) || slices.ContainsFunc(addresses, gitrepo.HasControl) {
			return fmt.Errorf("the remote %q has no plain name or address", name)
		}
	}
	for _, o := range m.Objects {
		if o.Type != plumbing.CommitObject && o.Type != plumbing.TagObject && o.Type != plumbing.TreeObject {
			return errors.New("an object is not a commit, a tag or a tree")
		}
	}
	switch {
	case m.Branch != "" && !gitrepo.IsRefName(gitrepo.BranchPrefix+m.Branch):
		return fmt.Errorf("%q is not a branch's name", m.Branch)
	case m.Abbrev != 0 && (m.Abbrev < 4 || m.Abbrev > 40):
		return fmt.Errorf("a short hash cannot have %d digits", m.Abbrev)
	case len(m.Cutoffs) > maxCutoffs:
		return errors.New("too many commits are barred")
	}
	return nil
}
