// Package gitmeta is the git metadata that a snapshot carries, so that `git rev-parse`, `git describe` and the like
// answer in a run as they did in the original repository.
//
// [ReadCommit] and [ReadWorktree] copy the branch, tags, remotes, recent commits and their trees, but no file's
// content. [WriteRepository] builds a .git folder from them. Where git would need something that was not copied, it
// fails and does not give a wrong answer.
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

const (
	// maxEncoded bounds the encoded metadata.
	maxEncoded = 32 << 20
)

// Metadata is what git is to tell in an unpacked snapshot. It holds values, and none of git's own
// files, because git runs the commands that those name. The zero value is a folder with no git.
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
	// Barred has the commits at which `git describe` must fail, since its answer may lie beyond.
	Barred []string `json:"barred,omitempty"`
	// Subtrees has the tree that stands in for a commit's, where the snapshot is of one folder of it.
	Subtrees map[string]string `json:"subtrees,omitempty"`
	Objects  []Object          `json:"objects,omitempty"`
}

// Object is a commit, a tag or a tree. Its hash follows from its content.
type Object struct {
	Type    plumbing.ObjectType `json:"type"`
	Content []byte              `json:"content"`
}

var (
	fullHash   = regexp.MustCompile(`^[0-9a-f]{40}$`)
	remoteName = regexp.MustCompile(`^[\w./@+-]+$`)
)

func (f *Metadata) Encode() []byte {
	text, _ := json.Marshal(f) // it holds nothing that JSON cannot
	return text
}

// Decode returns facts that are safe to lay out, and their digest.
func Decode(r io.Reader) (*Metadata, string, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxEncoded+1))
	if err != nil {
		return nil, "", err
	}
	f := &Metadata{}
	if len(text) > maxEncoded {
		err = errors.New("they are too large")
	} else if err = json.Unmarshal(text, f); err == nil {
		err = f.check()
	}
	if err != nil {
		return nil, "", err
	}
	return f, fmt.Sprintf("%x", sha256.Sum256(text)), nil
}

func (f *Metadata) check() error {
	hashes := slices.Concat(f.Shallow, f.Barred, slices.Collect(maps.Values(f.Tags)))
	for tree, subtree := range f.Subtrees {
		hashes = append(hashes, tree, subtree)
	}
	if f.Commit != "" {
		hashes = append(hashes, f.Commit)
	}
	for _, hash := range hashes {
		if !fullHash.MatchString(hash) {
			return fmt.Errorf("%q is not a hash", hash)
		}
	}
	for name := range f.Tags {
		if !gitrepo.IsRefName(gitrepo.TagPrefix + name) {
			return fmt.Errorf("%q is not a tag's name", name)
		}
	}
	for name, addresses := range f.Remotes {
		if !remoteName.MatchString(name) || slices.ContainsFunc(addresses, gitrepo.HasControl) {
			return fmt.Errorf("the remote %q has no plain name or address", name)
		}
	}
	for _, o := range f.Objects {
		if o.Type != plumbing.CommitObject && o.Type != plumbing.TagObject && o.Type != plumbing.TreeObject {
			return errors.New("an object is not a commit, a tag or a tree")
		}
	}
	switch {
	case f.Branch != "" && !gitrepo.IsRefName(gitrepo.BranchPrefix+f.Branch):
		return fmt.Errorf("%q is not a branch's name", f.Branch)
	case f.Abbrev != 0 && (f.Abbrev < 4 || f.Abbrev > 40):
		return fmt.Errorf("a short hash cannot have %d digits", f.Abbrev)
	case len(f.Barred) > maxBarred:
		return errors.New("too many commits are barred")
	}
	return nil
}
