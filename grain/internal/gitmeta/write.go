package gitmeta

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/hash"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

const (
	// noBranch is a name that git refuses, so that it fails when asked for the branch or the commit.
	noBranch = ".invalid"
	// ownFiles are the files that a run adds to a module, which `git status` must not show.
	ownFiles = "*_torq_override.*\n"
)

// WriteRepository creates dir/.git. No path in it comes from a name in the metadata. leftOut reports the files that the
// snapshot withheld.
func (m *Metadata) WriteRepository(dir string, leftOut func(name string) bool) error {
	files := map[string][]byte{"HEAD": m.head(), "config": m.config(), "packed-refs": m.refs(), "info/exclude": []byte(ownFiles)}
	if len(m.Shallow) > 0 {
		files["shallow"] = []byte(strings.Join(m.Shallow, "\n") + "\n")
	}
	// Cutoffs are written as corrupt objects, since `git describe` silently skips a missing commit.
	for _, commit := range m.Cutoffs {
		files[path.Join("objects", commit[:2], commit[2:])] = nil
	}
	if m.Commit != "" {
		objects := map[plumbing.Hash]gitObject{emptyTree: {Type: plumbing.TreeObject}}
		for _, o := range m.Objects {
			objects[plumbing.ComputeHash(o.Type, o.Content)] = o
		}
		files["index"] = (&indexBuilder{dir: dir, leftOut: leftOut, objects: objects}).encode(m)
		if err := addPackFiles(files, objects); err != nil {
			return err
		}
	}
	// Mkdir fails if the disk treats one of the tree's names as .git.
	gitDir := filepath.Join(dir, ".git")
	for _, name := range []string{".", "objects", "refs"} {
		if err := os.Mkdir(filepath.Join(gitDir, name), 0o755); err != nil {
			return err
		}
	}
	for name, content := range files {
		name = filepath.Join(gitDir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(name, content, 0o644); err != nil {
			return err
		}
	}
	if m.Commit == "" {
		return nil
	}
	// If the index is older than the files, git compares their contents and not their sizes and times.
	return os.Chtimes(filepath.Join(gitDir, "index"), time.Time{}, time.Unix(1, 0))
}

func (m *Metadata) head() []byte {
	if m.Branch == "" && m.Commit != "" {
		return []byte(m.Commit + "\n")
	}
	return []byte("ref: " + gitrepo.BranchPrefix + cmp.Or(m.Branch, noBranch) + "\n")
}

var configEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (m *Metadata) config() []byte {
	text := []byte("[core]\n\trepositoryformatversion = 0\n\tbare = false\n")
	// The index has only the size and time of each file.
	text = append(text, "\tcheckStat = minimal\n\ttrustctime = false\n"...)
	if m.Abbrev != 0 {
		text = fmt.Appendf(text, "\tabbrev = %d\n", m.Abbrev)
	}
	// To look for renames even `git show -s` reads the files' contents, which are not among the objects.
	text = append(text, "[diff]\n\trenames = false\n"...)
	for _, name := range slices.Sorted(maps.Keys(m.Remotes)) {
		text = fmt.Appendf(text, "[remote \"%s\"]\n", name)
		for _, address := range m.Remotes[name] {
			text = fmt.Appendf(text, "\turl = \"%s\"\n", configEscapes.Replace(address))
		}
	}
	return text
}

func (m *Metadata) refs() (text []byte) {
	if m.Branch != "" && m.Commit != "" {
		text = fmt.Appendln(text, m.Commit, gitrepo.BranchPrefix+m.Branch)
	}
	for _, tree := range slices.Sorted(maps.Keys(m.Subtrees)) {
		text = fmt.Appendln(text, m.Subtrees[tree], "refs/replace/"+tree)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Tags)) {
		text = fmt.Appendln(text, m.Tags[name], gitrepo.TagPrefix+name)
	}
	return text
}

// addPackFiles stores the objects uncompressed, because every run waits for it. go-git's encoder would compress each,
// and then read them all back for the index.
func addPackFiles(files map[string][]byte, objects map[plumbing.Hash]gitObject) error {
	const version = 2
	pack := bytes.NewBuffer(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("PACK"), version), uint32(len(objects))))
	stored, _ := zlib.NewWriterLevel(pack, zlib.NoCompression) // only a wrong level fails
	var offsets idxfile.Writer
	for name, o := range objects {
		start, size := pack.Len(), uint64(len(o.Content))
		header := []byte{byte(o.Type)<<4 | byte(size&0xf)}
		if size >>= 4; size > 0 {
			header[0] |= 0x80
			header = binary.AppendUvarint(header, size)
		}
		pack.Write(header)
		stored.Reset(pack)
		_, _ = stored.Write(o.Content) // writes to a buffer do not fail
		_ = stored.Close()
		offsets.Add(name, uint64(start), crc32.ChecksumIEEE(pack.Bytes()[start:]))
	}
	sum := hash.New(hash.CryptoType)
	sum.Write(pack.Bytes())
	checksum := plumbing.Hash(sum.Sum(nil))
	if err := offsets.OnFooter(checksum); err != nil {
		return err
	}
	listed, err := offsets.Index()
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	_, err = idxfile.NewEncoder(&encoded).Encode(listed)
	name := "objects/pack/pack-" + checksum.String()
	files[name+".pack"], files[name+".idx"] = append(pack.Bytes(), checksum[:]...), encoded.Bytes()
	return err
}
