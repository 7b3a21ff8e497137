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
	maxBarred  = 1000
	// maxObjects bounds the bytes of the objects, which grow by a third as JSON.
	maxObjects = maxEncoded / 2
)

// collector copies from a repository what git needs to speak of one commit: the latest commits and
// their tags, for log and describe, and the trees of the commit and its parents, for show and status.
// What it cannot read it leaves out, and git then fails where it would need that.
type collector struct {
	*Metadata
	from  *gitrepo.Objects
	taken map[plumbing.Hash]bool
	size  int64
	// damage is a failure to read what the repository must have.
	damage error
}

// ReadCommit gives the facts of a commit, less its branch and remotes. folder is the snapshot's root, as a
// slash path in the commit.
func ReadCommit(ctx context.Context, s *gitrepo.Objects, hash plumbing.Hash, refs gitrepo.Refs, folder string) (*Metadata, error) {
	head, err := object.GetCommit(s, hash)
	if err != nil {
		return nil, s.Unreadable(err)
	}
	g := collector{
		Metadata: &Metadata{Commit: hash.String(), Abbrev: s.Abbrev(), Tags: map[string]string{}, Subtrees: map[string]string{}},
		from:     s, taken: map[plumbing.Hash]bool{},
	}
	g.take(hash)
	g.addTrees(ctx, head, folder)
	for _, parent := range head.ParentHashes {
		if commit := g.commit(parent); commit != nil {
			// Git reads a commit's parents to show it, however old they are.
			g.take(parent)
			g.addTrees(ctx, commit, folder)
		}
	}
	g.addHistory(ctx, head, tagsByCommit(s, refs))
	// A mirror can be made afresh. A user's repository may be a partial clone.
	if err := s.Unreadable(g.damage); errors.Is(err, gitrepo.ErrDamaged) {
		return nil, err
	}
	return g.Metadata, ctx.Err()
}

// commit returns nil for one that cannot be read. A mirror need not have a commit's parents.
func (g *collector) commit(hash plumbing.Hash) *object.Commit {
	commit, err := object.GetCommit(g.from, hash)
	if !errors.Is(err, plumbing.ErrObjectNotFound) {
		g.damage = cmp.Or(g.damage, err)
	}
	return commit
}

// take copies an object, and reports whether that was new and could be done.
func (g *collector) take(hash plumbing.Hash) bool {
	if g.taken[hash] {
		return false
	}
	found, err := g.from.EncodedObject(plumbing.AnyObject, hash)
	if g.damage = cmp.Or(g.damage, err); err != nil || found.Type() == plumbing.BlobObject || g.size+found.Size() > maxObjects {
		return false
	}
	content, err := g.from.Content(found)
	if g.damage = cmp.Or(g.damage, err); err != nil {
		return false
	}
	const framing = 32
	g.Objects, g.taken[hash] = append(g.Objects, Object{found.Type(), content}), true
	g.size += found.Size() + framing
	return true
}

type namedTag struct {
	name string
	hash plumbing.Hash
}

// tagsByCommit has under the zero hash the tags that lead to no commit that is here.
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
func (g *collector) addHistory(ctx context.Context, head *object.Commit, tags map[plumbing.Hash][]namedTag) {
	shallow, _ := g.from.Shallow()
	// seen is true of a commit behind the newest tag, which cannot change what describe says.
	seen := map[plumbing.Hash]bool{head.Hash: false}
	queue := []*object.Commit{head}
	for count := 0; len(queue) > 0 && count < maxCommits && ctx.Err() == nil; count++ {
		commit := queue[0]
		if queue = queue[1:]; !g.taken[commit.Hash] && !g.take(commit.Hash) {
			break
		}
		behind := seen[commit.Hash] || len(g.Tags) == 0 && len(tags[commit.Hash]) > 0
		for _, tag := range tags[commit.Hash] {
			g.addTag(tag)
		}
		if slices.Contains(shallow, commit.Hash) {
			g.Shallow = append(g.Shallow, commit.Hash.String())
			continue
		}
		for _, hash := range commit.ParentHashes {
			was, queued := seen[hash]
			if seen[hash] = was || behind; queued {
				continue
			}
			if parent := g.commit(hash); parent != nil {
				queue = append(queue, parent)
			}
		}
		slices.SortStableFunc(queue, func(a, b *object.Commit) int { return b.Committer.When.Compare(a.Committer.When) })
	}
	for _, hash := range slices.SortedFunc(maps.Keys(seen), compareHashes) {
		if len(tags) > 0 && !seen[hash] && !g.taken[hash] && len(g.Barred) < maxBarred {
			g.Barred = append(g.Barred, hash.String())
		}
	}
	// A recent git goes as far as the barred commits only while there is a tag that it has not met.
	for _, hash := range slices.SortedFunc(maps.Keys(tags), compareHashes) {
		if len(g.Barred) > 0 && len(g.Tags) == 0 && !hash.IsZero() {
			g.take(hash)
			g.addTag(tags[hash][0])
		}
	}
}

func compareHashes(a, b plumbing.Hash) int { return slices.Compare(a[:], b[:]) }

func (g *collector) addTag(tag namedTag) {
	for hash := tag.hash; g.take(hash); {
		annotated, err := object.GetTag(g.from, hash)
		if err != nil {
			break
		}
		hash = annotated.Target
	}
	if g.taken[tag.hash] {
		g.Tags[tag.name] = tag.hash.String()
	}
}

var emptyTree = plumbing.ComputeHash(plumbing.TreeObject, nil)

func (g *collector) addTrees(ctx context.Context, commit *object.Commit, folder string) {
	top := commit.TreeHash
	for name := range strings.SplitSeq(folder, "/") {
		if name == "." || top == emptyTree {
			break
		}
		listed, err := object.GetTree(g.from, top)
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
	// Where a commit moved everything into the folder, its parent's tree is in use as it is.
	if top != commit.TreeHash && !g.taken[commit.TreeHash] {
		g.Subtrees[commit.TreeHash.String()] = top.String()
	}
	for pending := []plumbing.Hash{top}; len(pending) > 0 && ctx.Err() == nil; pending = pending[1:] {
		if !g.take(pending[0]) {
			continue
		}
		for _, child := range g.Objects[len(g.Objects)-1].entries() {
			if child.Mode == filemode.Dir {
				pending = append(pending, child.Hash)
			}
		}
	}
}

func (o Object) encoded() plumbing.EncodedObject {
	encoded := &plumbing.MemoryObject{}
	encoded.SetType(o.Type)
	_, _ = encoded.Write(o.Content)
	return encoded
}

// entries lists a tree, as far as it can be read.
func (o Object) entries() []object.TreeEntry {
	var listed object.Tree
	_ = listed.Decode(o.encoded())
	return listed.Entries
}
