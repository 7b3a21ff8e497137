package providers

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// maxCacheBytes is what the packages of one cache may take.
	maxCacheBytes = 8 << 30
	// inUse is how long after its init a run may still need its packages, to which it has only links.
	inUse  = 24 * time.Hour
	maxAge = 30 * 24 * time.Hour
)

// Touch notes that the packages are in use.
func (c Cache) Touch(packages []string) {
	now := time.Now()
	for _, name := range packages {
		if filepath.IsLocal(name) && c.userDir == "" {
			_ = os.Chtimes(filepath.Join(c.packages(), name), now, now)
		}
	}
}

// evict removes the packages that are old, or that were used longest ago and do not fit. It leaves a user's own cache alone.
func (c Cache) evict(maxBytes int64) {
	if c.userDir != "" {
		return
	}
	now := time.Now()
	type usage struct {
		path string
		idle time.Duration
	}
	var packages []usage
	for _, name := range Installed(c.packages()) {
		path := filepath.Join(c.packages(), name)
		if info, err := os.Stat(path); err == nil {
			packages = append(packages, usage{path, now.Sub(info.ModTime())})
		}
	}
	slices.SortFunc(packages, func(a, b usage) int { return int((a.idle - b.idle).Seconds()) })
	var size int64
	for _, p := range packages {
		size += sizeOf(p.path)
		if p.idle > maxAge || size > maxBytes && p.idle > inUse {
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
