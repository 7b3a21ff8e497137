// Package inits remembers what Terraform's init left in a folder, so that the instances of one module
// need only one init between them.
package inits

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	dataDir  = ".terraform"
	lockFile = ".terraform.lock.hcl"
	// lifetime is short, so that a later init still finds a newer provider.
	lifetime = 5 * time.Minute
	// maxBytes is room for what init writes itself, and not for a provider.
	maxBytes = 1 << 20
)

// Memory is safe for concurrent use. Its zero value is empty.
type Memory struct {
	mu    sync.Mutex
	known map[string]result
}

// result has files and links by their paths from the module's folder.
type result struct {
	files, links map[string]string
	at           time.Time
}

// Repeat gives dir what an init with the same key left, and is false if it could not.
func (m *Memory) Repeat(key, dir string) bool {
	m.mu.Lock()
	known, found := m.known[key]
	m.mu.Unlock()
	if !found || time.Since(known.at) > lifetime {
		return false
	}
	var err error
	for name, target := range known.links {
		_, gone := os.Stat(target)
		link := filepath.Join(dir, name)
		err = errors.Join(err, gone, os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(target, link))
	}
	for name, text := range known.files {
		if file := filepath.Join(dir, name); err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644))
		}
	}
	if err != nil {
		_ = os.RemoveAll(filepath.Join(dir, dataDir))
	}
	return err == nil
}

// Keep remembers the init of dir, if all its providers are links into the folder shared.
func (m *Memory) Keep(key, dir, shared string) {
	left, size := result{files: map[string]string{}, links: map[string]string{}, at: time.Now()}, int64(0)
	err := fs.WalkDir(os.DirFS(dir), dataDir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		} else if entry.Type() == fs.ModeSymlink {
			if left.links[name], err = os.Readlink(filepath.Join(dir, name)); !strings.HasPrefix(left.links[name], shared+string(filepath.Separator)) {
				return errors.ErrUnsupported
			}
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		} else if size += info.Size(); size > maxBytes || strings.HasPrefix(name, dataDir+"/providers/") {
			return errors.ErrUnsupported
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		left.files[name] = string(text)
		return err
	})
	lock, lockErr := os.ReadFile(filepath.Join(dir, lockFile))
	if lockErr == nil {
		left.files[lockFile] = string(lock)
	}
	if err != nil || lockErr != nil && !errors.Is(lockErr, fs.ErrNotExist) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.known, func(_ string, old result) bool { return time.Since(old.at) > lifetime })
	if m.known == nil {
		m.known = map[string]result{}
	}
	m.known[key] = left
}
