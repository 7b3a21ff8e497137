package gitmeta

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

const (
	// maxCommits bounds the history in a snapshot, which every run unpacks.
	maxCommits = 1000
	maxCutoffs = 1000
	// maxObjects bounds the bytes of the objects, which grow by a third as JSON.
	maxObjects = maxEncoded / 2
)

// collector copies what git needs to answer about one commit: recent commits and their tags, for log and describe, and
// the trees of the commit and its parents, for show and status. It leaves out what it cannot read.
type collector struct {
	*Metadata
	from  *gitrepo.Objects
	taken map[plumbing.Hash]bool
	size  int64
	// err is the first failure to read an object that should be there.
	err error
}

// ReadCommit returns a commit's metadata, without branch or remotes. folder is the snapshot's root, as a slash path in
// the commit.
func ReadCommit(ctx context.Context, s *gitrepo.Objects, hash plumbing.Hash, refs gitrepo.Refs, folder string) (*Metadata, error) {
	head, err := object.GetCommit(s, hash)
	if err != nil {
		return nil, s.Unreadable(err)
	}
	c := collector{
		Metadata: &Metadata{Commit: hash.String(), Abbrev: s.Abbrev(), Tags: map[string]string{}, Subtrees: map[string]string{}},
		from:     s, taken: map[plumbing.Hash]bool{},
	}
	c.take(hash)
	c.addTrees(ctx, head, folder)
	for _, parent := range head.ParentHashes {
		if commit := c.commit(parent); commit != nil {
			// Git reads a commit's parents to show it, however old they are.
			c.take(parent)
			c.addTrees(ctx, commit, folder)
		}
	}
	c.addHistory(ctx, head, tagsByCommit(s, refs))
	// Only a mirror's damage is reported, to have it made afresh. A user's repository may be a partial clone.
	if err := s.Unreadable(c.err); errors.Is(err, gitrepo.ErrDamaged) {
		return nil, err
	}
	return c.Metadata, ctx.Err()
}

// commit returns nil for one that cannot be read. A mirror need not have a commit's parents.
func (c *collector) commit(hash plumbing.Hash) *object.Commit {
	commit, err := object.GetCommit(c.from, hash)
	if !errors.Is(err, plumbing.ErrObjectNotFound) {
		c.err = cmp.Or(c.err, err)
	}
	return commit
}

// take copies an object. It reports false if that was done before, or cannot be done.
func (c *collector) take(hash plumbing.Hash) bool {
	if c.taken[hash] {
		return false
	}
	found, err := c.from.EncodedObject(plumbing.AnyObject, hash)
	c.err = cmp.Or(c.err, err)
	if err != nil || found.Type() == plumbing.BlobObject || c.size+found.Size() > maxObjects {
		return false
	}
	content, err := c.from.Content(found)
	c.err = cmp.Or(c.err, err)
	if err != nil {
		return false
	}
	const framing = 32
	c.Objects, c.taken[hash] = append(c.Objects, gitObject{found.Type(), content}), true
	c.size += found.Size() + framing
	return true
}

type namedTag struct {
	name string
	hash plumbing.Hash
}

// tagsByCommit lists under the zero hash the tags whose commit is missing.
func tagsByCommit(s *gitrepo.Objects, refs gitrepo.Refs) map[plumbing.Hash][]namedTag {
	tags := map[plumbing.Hash][]namedTag{}
	for _, name := range refs.Names(gitrepo.TagPrefix) {
		if hash := refs.Hashes[gitrepo.TagPrefix+name]; gitrepo.IsRefName(gitrepo.TagPrefix + name) {
			commit, _ := s.Peel(hash)
			tags[commit] = append(tags[commit], namedTag{name, hash})
		}
	}
	return tags
}

// addHistory goes from the newest commit to the oldest, as `git describe` does.
func (c *collector) addHistory(ctx context.Context, head *object.Commit, tags map[plumbing.Hash][]namedTag) {
	shallow, _ := c.from.Shallow()
	// seen is true for the ancestors of the newest tag, which cannot change what describe says.
	seen := map[plumbing.Hash]bool{head.Hash: false}
	queue := []*object.Commit{head}
	for count := 0; len(queue) > 0 && count < maxCommits && ctx.Err() == nil; count++ {
		commit := queue[0]
		queue = queue[1:]
		if !c.taken[commit.Hash] && !c.take(commit.Hash) {
			break
		}
		behind := seen[commit.Hash] || len(c.Tags) == 0 && len(tags[commit.Hash]) > 0
		for _, tag := range tags[commit.Hash] {
			c.addTag(tag)
		}
		if slices.Contains(shallow, commit.Hash) {
			c.Shallow = append(c.Shallow, commit.Hash.String())
			continue
		}
		for _, hash := range commit.ParentHashes {
			was, queued := seen[hash]
			seen[hash] = was || behind
			if queued {
				continue
			}
			if parent := c.commit(hash); parent != nil {
				queue = append(queue, parent)
			}
		}
		slices.SortStableFunc(queue, func(a, b *object.Commit) int { return b.Committer.When.Compare(a.Committer.When) })
	}
	for _, hash := range slices.SortedFunc(maps.Keys(seen), compareHashes) {
		if len(tags) > 0 && !seen[hash] && !c.taken[hash] && len(c.Cutoffs) < maxCutoffs {
			c.Cutoffs = append(c.Cutoffs, hash.String())
		}
	}
	// Recent versions of git walk as far as the cutoffs only while some tag is still unmet, so one is added.
	for _, hash := range slices.SortedFunc(maps.Keys(tags), compareHashes) {
		if len(c.Cutoffs) > 0 && len(c.Tags) == 0 && !hash.IsZero() {
			c.take(hash)
			c.addTag(tags[hash][0])
		}
	}
}

func compareHashes(a, b plumbing.Hash) int { return slices.Compare(a[:], b[:]) }

func (c *collector) addTag(tag namedTag) {
	for hash := tag.hash; c.take(hash); {
		annotated, err := object.GetTag(c.from, hash)
		if err != nil {
			break
		}
		hash = annotated.Target
	}
	if c.taken[tag.hash] {
		c.Tags[tag.name] = tag.hash.String()
	}
}

var emptyTree = plumbing.ComputeHash(plumbing.TreeObject, nil)

func (c *collector) addTrees(ctx context.Context, commit *object.Commit, folder string) {
	top := commit.TreeHash
	for name := range strings.SplitSeq(folder, "/") {
		if name == "." || top == emptyTree {
			break
		}
		listed, err := object.GetTree(c.from, top)
		if err != nil {
			return
		}
		top = emptyTree
		for _, child := range listed.Entries {
			if child.Name == name && child.Mode == filemode.Dir {
				top = child.Hash
			}
		}
	}
	// If a commit moved everything into the folder, its parent's tree is already in use, and must not be replaced.
	if top != commit.TreeHash && !c.taken[commit.TreeHash] {
		c.Subtrees[commit.TreeHash.String()] = top.String()
	}
	for pending := []plumbing.Hash{top}; len(pending) > 0 && ctx.Err() == nil; pending = pending[1:] {
		if !c.take(pending[0]) {
			continue
		}
		for _, child := range c.Objects[len(c.Objects)-1].entries() {
			if child.Mode == filemode.Dir {
				pending = append(pending, child.Hash)
			}
		}
	}
}

func (o gitObject) encoded() plumbing.EncodedObject {
	encoded := &plumbing.MemoryObject{}
	encoded.SetType(o.Type)
	_, _ = encoded.Write(o.Content)
	return encoded
}

// entries lists a tree, as far as it can be read.
func (o gitObject) entries() []object.TreeEntry {
	var listed object.Tree
	_ = listed.Decode(o.encoded())
	return listed.Entries
}
