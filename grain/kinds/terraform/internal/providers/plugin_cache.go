package providers

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/internal/worktree"
)

// PluginCache is the private plugin cache of one init, filled with stubs of the shared packages.
//
// Init hashes each package that it installs, which is nearly all of its work for a large provider. A stub is a script
// that starts the real provider. Finish replaces each with a link to its package, and corrects the lock file.
type PluginCache struct {
	Cache Cache
	// Dir is the module's folder, and Private the init's plugin cache.
	Dir, Private string
	// Checksum returns that of a shared package.
	Checksum func(dir string) (string, error)
	// Stubs is false to link to the real packages instead.
	Stubs bool

	stubs []stub
	// preexisting are the packages that the plugin cache had before the init.
	preexisting []string
	// lock is the original lock file, and patchedLock the same with the checksums of the stubs added.
	lock, patchedLock []byte
}

type stub struct {
	pkg, file, script, checksum string
}

// Prepare fills the plugin cache, and returns init's variables. It leaves out, for init to download, the providers that
// the lock file cannot verify, as when that was made on another platform. Finish must follow.
func (p *PluginCache) Prepare() (environ process.Environ, unverifiable []string, err error) {
	p.lock, _ = os.ReadFile(filepath.Join(p.Dir, LockFile))
	entries, patched := readLock(p.lock), string(p.lock)
	for _, pkg := range Installed(p.Cache.packages()) {
		source, version := split(pkg)
		shared, own, entry := filepath.Join(p.Cache.packages(), pkg), filepath.Join(p.Private, pkg), entries[source]
		if target, _ := os.Readlink(own); target == shared {
			// An earlier init of the run took it.
			_ = os.Remove(own)
		}
		if p.Cache.isMirrored(source) || isFolder(own) {
			continue
		}
		var checksum string
		if entry.Version == version && len(entry.Hashes) > 0 {
			checksum, _ = p.Checksum(shared)
			if !entry.allows(checksum) {
				unverifiable = append(unverifiable, source)
				continue
			}
		}
		stubbed, err := p.add(pkg)
		if err != nil {
			return nil, nil, err
		} else if stubbed != "" && checksum != "" {
			patched = entry.withHash(p.lock, patched, stubbed)
		}
	}
	p.preexisting = Installed(p.Private)
	p.patchedLock = []byte(patched)
	if !bytes.Equal(p.patchedLock, p.lock) {
		err = worktree.Replace(filepath.Join(p.Dir, LockFile), p.patchedLock, 0o644)
	}
	return process.Environ{cacheVariable: p.Private, trustVariable: "1"}, unverifiable, err
}

// add puts one package in the plugin cache, and returns the checksum of its stub, if it has one.
func (p *PluginCache) add(pkg string) (checksum string, err error) {
	shared, own := filepath.Join(p.Cache.packages(), pkg), filepath.Join(p.Private, pkg)
	source, _ := split(pkg)
	name, err := executableIn(shared, source)
	if err != nil {
		return "", nil //nolint:nilerr // the init fetches a sound one
	} else if !p.Stubs {
		return "", worktree.Link(shared, own)
	}
	s := stub{pkg: pkg, file: filepath.Join(own, name), script: "#!/bin/sh\nexec " + hook.Quote(filepath.Join(shared, name)) + " \"$@\"\n"}
	s.checksum, err = dirhash.Hash1([]string{name}, func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(s.script)), nil })
	if err != nil {
		return "", err
	} else if err := os.MkdirAll(own, 0o700); err != nil {
		return "", err
	}
	p.stubs = append(p.stubs, s)
	return s.checksum, os.WriteFile(s.file, []byte(s.script), 0o700)
}

// Finish leaves the folder as an init with the real packages would have. What a failed one downloaded may be half
// unpacked, and is removed.
func (p *PluginCache) Finish(succeeded bool) error {
	file := filepath.Join(p.Dir, LockFile)
	written, _ := os.ReadFile(file)
	settled := written
	if bytes.Equal(written, p.patchedLock) {
		settled = p.lock
	}
	var err error
	for _, pkg := range Installed(p.Private) {
		if !succeeded && !slices.Contains(p.preexisting, pkg) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(p.Private, pkg)))
		}
	}
	for _, s := range p.stubs {
		shared, own := filepath.Join(p.Cache.packages(), s.pkg), filepath.Join(p.Private, s.pkg)
		if info, statErr := os.Lstat(s.file); statErr == nil && info.Size() == int64(len(s.script)) {
			err = errors.Join(err, worktree.Link(shared, own))
		}
		if bytes.Contains(settled, []byte(s.checksum)) {
			checksum, sumErr := p.Checksum(shared)
			settled, err = sortHashes(bytes.ReplaceAll(settled, []byte(s.checksum), []byte(checksum))), errors.Join(err, sumErr)
		}
	}
	if err != nil || bytes.Equal(settled, written) {
		return err
	}
	return worktree.Replace(file, settled, 0o644)
}

// hashLines is a list of checksums, as Terraform writes one.
var hashLines = regexp.MustCompile(`(?m)(^ +"\w+:.*",\n)+`)

func sortHashes(lock []byte) []byte {
	return hashLines.ReplaceAllFunc(lock, func(lines []byte) []byte {
		return bytes.Join(slices.CompactFunc(slices.SortedFunc(bytes.Lines(lines), bytes.Compare), bytes.Equal), nil)
	})
}

// executableIn returns the name of the file that Terraform would start.
func executableIn(dir, source string) (string, error) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if rest, named := strings.CutPrefix(entry.Name(), "terraform-provider-"+path.Base(source)); named && !entry.IsDir() && (rest == "" || rest[0] == '_' || rest[0] == '.') {
			return entry.Name(), nil
		}
	}
	return "", fmt.Errorf("the package of %s has no executable", source)
}
