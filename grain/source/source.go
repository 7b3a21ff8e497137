// Package source turns a working tree into a snapshot, and a snapshot back into a tree.
//
// A snapshot is a gzipped tar that holds only names, contents, executable bits and link targets, in a fixed order with
// each folder before its contents. Its last entry is git metadata, such as the commit and the branch. Its digest is the
// SHA-256 of the uncompressed tar, so equal trees with equal metadata have equal digests on any machine.
//
// [Pack] lists the tree first, by git's ignore rules, and so can refuse a large one before it reads any file. [Scan]
// and [Unpack] trust nothing: they share one reader, which checks each entry as it arrives, and the digest and every
// link at the end. Unpack makes links only after that, so nothing is ever written through one.
package source

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

// MaxSize is the most bytes that a snapshot may hold, uncompressed and with its tar headers.
const MaxSize = 512 << 20

var (
	// ErrInvalid marks a snapshot that is damaged, unsafe, or not the one that its digest names.
	ErrInvalid = errors.New("invalid snapshot")
	// ErrTooLarge marks a tree or snapshot that is over [MaxSize].
	ErrTooLarge = fmt.Errorf("over the limit of %d MiB for a snapshot", MaxSize>>20)
)

const (
	// metadataName is the entry that holds the git metadata. No file can have that name.
	metadataName = ".git"
	// outsideRecord is the PAX record that names a link or file which was left out.
	outsideRecord = "TORQ.outside"
	// withheldRecord says why, unless it is a link that leaves the tree.
	withheldRecord = "TORQ.withheld"
)

// Root returns the absolute path of a blueprint's own repository: the nearest folder above the file that holds
// blueprints/, else its git root, else its own folder.
func Root(blueprintFile string) (string, error) {
	file, err := filepath.Abs(blueprintFile)
	if err == nil {
		_, err = os.Stat(file)
	}
	if err != nil {
		return "", fmt.Errorf("find the blueprint's repository: %w", err)
	}
	dir := filepath.Dir(file)
	for at := file; at != filepath.Dir(at); {
		at = filepath.Dir(at)
		if info, err := os.Stat(filepath.Join(at, "blueprints")); err == nil && info.IsDir() {
			return at, nil
		}
	}
	if repo, ok := gitrepo.FindWorktree(dir); ok {
		return repo.Root, nil
	}
	return dir, nil
}
