package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	goversion "github.com/hashicorp/go-version"

	"github.com/torq-env/torq/grain/internal/process"
)

// condaSettings are the files in a home folder that give micromamba its mirrors and their passwords.
var condaSettings = []string{
	".condarc", ".mambarc", ".netrc", ".conda/.condarc", ".conda/condarc", ".conda/condarc.d",
	".mamba/.mambarc", ".mamba/mambarc", ".mamba/mambarc.d", ".mamba/auth", ".config/conda", ".config/mamba",
}

// conda installs from conda-forge with micromamba, which checks each package's SHA-256.
//
// micromamba gets a home folder and a package cache of its own in the stage. So it shares nothing
// with other micromamba processes, works when HOME is read-only, and leaves nothing behind.
type conda struct {
	cache *Cache
	name  Name
	env   process.Environ
	home  string
	guard *guard
}

func newConda(cache *Cache, name Name, stage string, g *guard) (installer, error) {
	if len(g.micromamba) == 0 {
		return nil, errors.New("micromamba is not on PATH")
	}
	home, err := os.MkdirTemp(stage, "home")
	if err != nil {
		return nil, err
	}
	for _, name := range g.settings {
		from, to := filepath.Join(g.env["HOME"], name), filepath.Join(home, name)
		if _, err := os.Stat(from); err == nil && filepath.IsAbs(from) {
			_ = os.MkdirAll(filepath.Dir(to), 0o700) // if this fails, so does Symlink
			if err := os.Symlink(from, to); err != nil {
				return nil, err
			}
		}
	}
	env := without(g.env, "XDG_CACHE_HOME=", "XDG_DATA_HOME=", "CONDA_PREFIX=", "CONDA_ENVS_")
	env["HOME"], env["TMPDIR"] = home, home
	env["MAMBA_ROOT_PREFIX"], env["CONDA_PKGS_DIRS"] = filepath.Join(home, "root"), filepath.Join(home, "packages")
	return &conda{cache: cache, name: name, env: env, home: home, guard: g}, nil
}

func (c *conda) where() string { return "conda-forge" }

func (c *conda) list(ctx context.Context) ([]string, error) {
	out, err := c.run(ctx, "search", "--json", c.name.facts().condaPackage)
	var reply struct {
		Result struct {
			Pkgs []struct{ Version string }
		}
		Log []struct{ Message string } `json:"log_history"`
	}
	parseErr := json.Unmarshal(out, &reply)
	switch {
	case err != nil && len(reply.Log) > 0:
		// With --json, the reason is in the reply.
		return nil, fmt.Errorf("%w: %s", err, oneLine(reply.Log[len(reply.Log)-1].Message))
	case err != nil:
		return nil, err
	case parseErr != nil:
		return nil, fmt.Errorf("read what micromamba search printed: %w", parseErr)
	}
	var versions []string
	for _, p := range reply.Result.Pkgs {
		versions = append(versions, p.Version)
	}
	return versions, nil
}

func (c *conda) fetch(ctx context.Context, v *goversion.Version, dir string, _ progressFunc) error {
	if c.name.facts().isPrefix {
		return c.fetchPrefix(ctx, v, dir)
	}
	// The binaries are static, so they need no dependencies and can be moved.
	prefix, err := c.create(ctx, v, "--no-deps")
	if err != nil {
		return err
	}
	// The user's settings may ask for links into the package cache.
	binary, err := filepath.EvalSymlinks(filepath.Join(prefix, "bin", c.name.binary()))
	if err != nil {
		return fmt.Errorf("find the binary in its package: %w", err)
	}
	return os.Rename(binary, filepath.Join(dir, c.name.binary()))
}

// fetchPrefix stages a whole environment. Its files name the folder that it is about to be renamed to.
func (c *conda) fetchPrefix(ctx context.Context, v *goversion.Version, dir string) error {
	folder := c.cache.folder(c.name, v)
	prefix, err := c.create(ctx, v, "--always-copy", "--relocate-prefix", folder)
	if err != nil {
		return err
	} else if err := os.WriteFile(filepath.Join(prefix, prefixFile), []byte(folder), 0o644); err != nil {
		return err
	} else if err := os.Remove(dir); err != nil {
		return err
	}
	syscall.Sync() // or a power cut could leave a complete folder of empty files
	return os.Rename(prefix, dir)
}

// create installs a version in a new environment, and returns its folder.
func (c *conda) create(ctx context.Context, v *goversion.Version, flags ...string) (string, error) {
	version := strings.TrimPrefix(v.Original(), "v")
	prefix := filepath.Join(c.home, "env-"+version)
	// -q would hide errors.
	_, err := c.run(ctx, append([]string{"create", "-y", "-p", prefix, c.name.facts().condaPackage + "==" + version}, flags...)...)
	if err == nil {
		return prefix, nil
	} else if text := strings.ToLower(err.Error()); strings.Contains(text, "sha256") || strings.Contains(text, "checksum") {
		return "", err
	}
	return "", fmt.Errorf("%w: %w", errNotServed, err)
}

func (c *conda) run(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := command(ctx, c.env, c.guard.micromamba[0].path, append(args, "--override-channels", "-c", "conda-forge")...)
	cmd.Stderr = &stderr
	c.guard.confine(cmd, c.home)
	out, err := cmd.Output()
	if err == nil {
		return out, nil
	}
	var complaints []string
	for line := range strings.Lines(stderr.String()) {
		if !strings.HasPrefix(line, "warning") {
			complaints = append(complaints, line)
		}
	}
	if text := oneLine(strings.Join(complaints, " ")); text != "" {
		return out, fmt.Errorf("micromamba %s: %w: %s", args[0], err, text)
	}
	return out, fmt.Errorf("micromamba %s: %w", args[0], err)
}

// oneLine shortens a complaint of micromamba's, and drops its advice to clean a cache that is new.
func oneLine(text string) string {
	text, _, _ = strings.Cut(text, "If you run into")
	return fmt.Sprintf("%.500s", strings.Join(strings.Fields(text), " "))
}
