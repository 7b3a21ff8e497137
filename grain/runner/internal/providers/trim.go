package providers

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// MaxBytes is what the packages of one cache may take.
	MaxBytes = 8 << 30
	// inUse is how long after its init a run is taken to need its packages, which it only links to.
	inUse  = 24 * time.Hour
	maxAge = 30 * 24 * time.Hour
)

// Trim notes that the packages which an init linked into dir are in use, and then removes those that
// are old, or that were used longest ago and do not fit. It is for the install that Use runs.
func (c Cache) Trim(dir string, maxBytes int64) {
	c.touch(Installed(dir))
	c.evict(maxBytes)
}

func (c Cache) touch(packages []string) {
	now := time.Now()
	for _, name := range packages {
		if filepath.IsLocal(name) {
			_ = os.Chtimes(filepath.Join(c.packages(), name), now, now)
		}
	}
}

func (c Cache) evict(maxBytes int64) {
	now := time.Now()
	type usage struct {
		path string
		idle time.Duration
	}
	var packages []usage
	names, _ := c.list()
	for _, name := range names {
		path := filepath.Join(c.packages(), name)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			packages = append(packages, usage{path, now.Sub(info.ModTime())})
		}
	}
	slices.SortFunc(packages, func(a, b usage) int { return int((a.idle - b.idle).Seconds()) })
	var size int64
	for _, p := range packages {
		if size += sizeOf(p.path); p.idle > maxAge || size > maxBytes && p.idle > inUse {
			// Terraform would trust a package that a crash left half removed.
			trash := filepath.Join(c.home, "trash")
			_, _, _ = os.RemoveAll(trash), os.Rename(p.path, trash), os.RemoveAll(trash)
		}
	}
}

func sizeOf(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	})
	return size
}
