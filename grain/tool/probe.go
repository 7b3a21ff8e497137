package tool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	goversion "github.com/hashicorp/go-version"

	"github.com/torq-env/torq/grain/internal/process"
)

const probeTimeout = 30 * time.Second

var (
	errNoVersion = errors.New("it does not tell its version")
	errShim      = errors.New("it is a version manager's shim, which may run another version in another folder")
)

// probeKey identifies a binary on PATH, so that it is asked for its version again only if it changes.
type probeKey struct {
	path           string
	size, modified int64
}

type probe struct {
	lock    chan struct{} // a channel, so that a context can end the wait for it
	version *goversion.Version
	err     error
}

func (c *Cache) versionOf(ctx context.Context, name Name, binary executable, env process.Environ) (*goversion.Version, error) {
	key := probeKey{binary.path, binary.info.Size(), binary.info.ModTime().UnixNano()}
	stored, _ := c.probes.LoadOrStore(key, &probe{lock: make(chan struct{}, 1)})
	p := stored.(*probe)
	select {
	case p.lock <- struct{}{}:
		defer func() { <-p.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// Any other failure may be temporary.
	if p.version == nil && !errors.Is(p.err, errNoVersion) && !errors.Is(p.err, errShim) {
		p.version, p.err = askVersion(ctx, name, binary.path, env, c.guardFor(env))
	}
	return p.version, p.err
}

func askVersion(ctx context.Context, name Name, path string, env process.Environ, g *guard) (*goversion.Version, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	if isShim(path, resolved) {
		return nil, errShim
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	env = without(g.env, "TF_", "TG_", "TERRAGRUNT_").With(process.Environ{"CHECKPOINT_DISABLE": "1", "PATH": env["PATH"]})
	tool := name.facts()
	cmd := command(ctx, env.With(tool.versionEnviron), path, tool.versionArgs...)
	g.confine(cmd)
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("run it with %s: %w", strings.Join(tool.versionArgs, " "), err)
	}
	if line := tool.versionLine.FindSubmatch(out); line != nil {
		if v, err := goversion.NewVersion(string(line[1])); err == nil {
			return v, nil
		}
	}
	if tool.condaHidesVersion {
		return condaVersion(name, resolved)
	}
	return nil, errNoVersion
}

// condaVersion reads the version from the package record, NAME-VERSION-BUILD.json, of the conda
// environment that holds binary. Conda's Terragrunt calls its own version "latest".
func condaVersion(name Name, binary string) (*goversion.Version, error) {
	records, _ := os.ReadDir(filepath.Join(filepath.Dir(binary), "..", "conda-meta"))
	for _, record := range records {
		if parts := strings.Split(record.Name(), "-"); len(parts) == 3 && parts[0] == string(name) {
			if v, err := goversion.NewVersion(parts[1]); err == nil {
				return v, nil
			}
		}
	}
	return nil, errNoVersion
}

// isShim recognises the launchers of asdf, mise, tenv, tfenv, tgenv and tofuenv.
func isShim(path, resolved string) bool {
	if filepath.Base(filepath.Dir(path)) == "shims" {
		return true
	}
	return slices.ContainsFunc([]string{"tenv", "tfenv", "tgenv", "tofuenv"}, func(manager string) bool {
		// A link to the manager may share a folder, such as /usr/local/bin, with a real binary.
		info, err := os.Lstat(filepath.Join(filepath.Dir(resolved), manager))
		return err == nil && info.Mode().IsRegular()
	})
}

// minBinarySize is well below the size of any release, and well above that of a script or a proxy.
const minBinarySize = 40 << 20

// IsWrapper reports whether a Terraform or OpenTofu on PATH is a script, a proxy or a link to a version manager. Go's
// build information cannot tell, since some packagers make it unreadable.
func (t Tool) IsWrapper() bool {
	if t.Source != fromPath {
		return false
	}
	file, _ := filepath.EvalSymlinks(t.Path)
	info, err := os.Stat(file)
	return err != nil || info.Size() < minBinarySize || !strings.HasPrefix(filepath.Base(file), filepath.Base(t.Path))
}
