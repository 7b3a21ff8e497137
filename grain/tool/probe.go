package tool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	goversion "github.com/hashicorp/go-version"
)

const probeTimeout = 30 * time.Second

// versionLines find a tool's version among its warnings. Each knows one tool only, so that a
// "terraform" which is really tofu is not taken for Terraform.
var versionLines = map[Name]*regexp.Regexp{
	Terraform:  regexp.MustCompile(`(?m)^Terraform v(\d\S*)`),
	OpenTofu:   regexp.MustCompile(`(?m)^OpenTofu v(\d\S*)`),
	Terragrunt: regexp.MustCompile(`(?m)^terragrunt version v?(\d\S*)`),
}

var (
	errNoVersion = errors.New("it does not tell its version")
	errShim      = errors.New("it is a version manager's shim, which may run another version in another folder")
)

// probes remembers the versions of binaries on PATH, for as long as their size and time stay the same.
type probes struct {
	mu     sync.Mutex
	byPath map[string]*probe
}

type probe struct {
	size     int64
	modified time.Time
	turn     chan struct{} // a lock on the rest, which a context can stop waiting for
	settled  bool
	version  *goversion.Version
	err      error
}

func (p *probes) version(ctx context.Context, name Name, binary executable, env environment, g *guard) (*goversion.Version, error) {
	known := p.entry(binary)
	select {
	case known.turn <- struct{}{}:
		defer func() { <-known.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if !known.settled {
		known.version, known.err = askVersion(ctx, name, binary.path, env, g)
		// A failure to run it may pass.
		known.settled = known.err == nil || errors.Is(known.err, errNoVersion) || errors.Is(known.err, errShim)
	}
	return known.version, known.err
}

func (p *probes) entry(binary executable) *probe {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.byPath[binary.path]
	if known == nil || known.size != binary.info.Size() || !known.modified.Equal(binary.info.ModTime()) {
		known = &probe{size: binary.info.Size(), modified: binary.info.ModTime(), turn: make(chan struct{}, 1)}
		if p.byPath == nil {
			p.byPath = map[string]*probe{}
		}
		p.byPath[binary.path] = known
	}
	return known
}

func askVersion(ctx context.Context, name Name, path string, env environment, g *guard) (*goversion.Version, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	if isShim(path, resolved) {
		return nil, errShim
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	env = append(g.installing(env).without("TF_", "TG_", "TERRAGRUNT_"), "CHECKPOINT_DISABLE=1", "PATH="+env.get("PATH"))
	out, err := g.output(env.command(ctx, path, "--version"))
	if err != nil {
		return nil, fmt.Errorf("run it with --version: %w", err)
	}
	if line := versionLines[name].FindSubmatch(out); line != nil {
		if v, err := goversion.NewVersion(string(line[1])); err == nil {
			return v, nil
		}
	}
	if name == Terragrunt {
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

// isShim recognises the launchers of asdf, mise, tenv, and tfenv and its kin.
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
