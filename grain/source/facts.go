package source

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	// factsName is the entry that holds a snapshot's gitFacts, as JSON. No file can have that name.
	factsName = ".git"
	// maxFacts bounds that entry.
	maxFacts = 32 << 20
)

// gitFacts is what git is to tell in an unpacked snapshot. It holds values, and none of git's own
// files, because git runs the commands that those name. The zero value is a folder with no git.
type gitFacts struct {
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
	Objects  []gitObject       `json:"objects,omitempty"`
}

// gitObject is a commit, a tag or a tree. Its hash follows from its content.
type gitObject struct {
	Type    plumbing.ObjectType `json:"type"`
	Content []byte              `json:"content"`
}

var (
	fullHash   = regexp.MustCompile(`^[0-9a-f]{40}$`)
	remoteName = regexp.MustCompile(`^[\w./@+-]+$`)
)

func (f *gitFacts) encode() []byte {
	text, _ := json.Marshal(f) // it holds nothing that JSON cannot
	return text
}

// decodeFacts returns facts that are safe to lay out, and their digest.
func decodeFacts(r io.Reader) (*gitFacts, string, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxFacts+1))
	if err != nil {
		return nil, "", err
	}
	f := &gitFacts{}
	if len(text) > maxFacts {
		err = errors.New("they are too large")
	} else if err = json.Unmarshal(text, f); err == nil {
		err = f.check()
	}
	if err != nil {
		return nil, "", fmt.Errorf("%w: its facts from git cannot be used: %.200s", ErrInvalid, err.Error())
	}
	return f, fmt.Sprintf("%x", sha256.Sum256(text)), nil
}

func (f *gitFacts) check() error {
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
		if !isRefName(tagPrefix + name) {
			return fmt.Errorf("%q is not a tag's name", name)
		}
	}
	for name, addresses := range f.Remotes {
		if !remoteName.MatchString(name) || slices.ContainsFunc(addresses, hasControl) {
			return fmt.Errorf("the remote %q has no plain name or address", name)
		}
	}
	for _, o := range f.Objects {
		if o.Type != plumbing.CommitObject && o.Type != plumbing.TagObject && o.Type != plumbing.TreeObject {
			return errors.New("an object is not a commit, a tag or a tree")
		}
	}
	switch {
	case f.Branch != "" && !isRefName(branchPrefix+f.Branch):
		return fmt.Errorf("%q is not a branch's name", f.Branch)
	case f.Abbrev != 0 && (f.Abbrev < 4 || f.Abbrev > 40):
		return fmt.Errorf("a short hash cannot have %d digits", f.Abbrev)
	case len(f.Barred) > maxBarred:
		return errors.New("too many commits are barred")
	}
	return nil
}

func isRefName(name string) bool {
	return plumbing.ReferenceName(name).Validate() == nil && !hasControl(name)
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }
