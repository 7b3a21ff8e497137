package providers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/torq-env/torq/grain/internal/process"
)

// retryAfter is how long a fetch that brought nothing is not tried again, so that runs do not queue for the same failure.
const retryAfter = 5 * time.Minute

// stageName is the only folder of a cache that a fetch may write to.
const stageName = "stage"

// Confiner sandboxes a fetch, which may write only to stage and private. The fetch passes each command to confine.
type Confiner func(stage string, fetch func(private string, confine func(*exec.Cmd)) error) error

// Fetcher fills caches for an agent. The zero value is ready to use.
//
// It runs an init of its own, on a module that only names the providers, with the agent's variables and an empty home
// folder. So no run's code, files or proxy can affect what other runs are given.
type Fetcher struct {
	mu    sync.Mutex
	tried map[string]time.Time
}

// Fetch downloads those of the requested providers that the cache lacks. environ is the agent's own.
func (f *Fetcher) Fetch(ctx context.Context, root string, request FetchRequest, environ []string, confiner Confiner) error {
	cache := request.Cache(root)
	cache.Touch(request.Used)
	if len(request.Fetch) == 0 {
		return nil
	}
	unlock, err := cache.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	request.Fetch = cache.Missing(request.Fetch)
	key := fmt.Sprint(cache.home, request.Fetch, request.Tokens)
	if len(request.Fetch) == 0 || f.hasTried(key) {
		return nil
	}
	stage := filepath.Join(cache.home, stageName)
	defer os.RemoveAll(stage)
	if err := os.RemoveAll(stage); err != nil {
		return err
	} else if err := os.Mkdir(stage, 0o700); err != nil {
		return err
	}
	err = confiner(stage, func(private string, confine func(*exec.Cmd)) error {
		if err := request.fetch(ctx, stage, private, process.ParseEnviron(environ), confine); err != nil {
			return err
		}
		return copyLinked(ctx, stage, confine)
	})
	if err == nil {
		err = cache.moveStaged()
		cache.evict(maxCacheBytes)
	}
	if ctx.Err() == nil && len(cache.Missing(request.Fetch)) > 0 {
		f.noteTried(key)
	}
	return err
}

// copyLinked replaces the links that init makes to the packages of an unpacked mirror, since a run may be able to change those.
// The copy is confined too, so it takes nothing that the init could not read.
func copyLinked(ctx context.Context, stage string, confine func(*exec.Cmd)) error {
	for _, pkg := range Installed(stage) {
		if link := filepath.Join(stage, pkg); isLink(link) {
			cmd := exec.CommandContext(ctx, "/bin/sh", "-c", `cp -RL "$0" "$0.copy" && rm "$0" && mv "$0.copy" "$0"`, link)
			cmd.Env = []string{"PATH=/usr/bin:/bin"}
			confine(cmd)
			if said, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("copy %s: %w: %s", pkg, err, said)
			}
		}
	}
	return nil
}

func (f *Fetcher) hasTried(key string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.tried, func(_ string, at time.Time) bool { return time.Since(at) > retryAfter })
	return !f.tried[key].IsZero()
}

func (f *Fetcher) noteTried(key string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.tried == nil {
		f.tried = map[string]time.Time{}
	}
	f.tried[key] = time.Now()
}

// moveStaged moves the packages that were unpacked in the stage to the cache, but over none that runs may be using.
// A blueprint may have chosen the program that filled the stage, so no link there leads out of this cache.
func (c Cache) moveStaged() error {
	home, err := os.OpenRoot(c.home)
	if err != nil {
		return err
	}
	defer home.Close()
	present, fetched := Installed(c.packages()), unpacked(filepath.Join(c.home, stageName))
	for _, pkg := range fetched {
		if to := filepath.Join(packagesName, pkg); !slices.Contains(present, pkg) {
			moveErr := home.MkdirAll(filepath.Dir(to), 0o755)
			if moveErr == nil {
				moveErr = home.Rename(filepath.Join(stageName, pkg), to)
			}
			err = errors.Join(err, moveErr)
		}
	}
	c.Touch(fetched)
	return err
}

func (r FetchRequest) fetch(ctx context.Context, stage, private string, environ process.Environ, confine func(*exec.Cmd)) error {
	if err := os.Mkdir(filepath.Join(private, ".terraform.d"), 0o700); err != nil {
		return err
	} else if err := os.WriteFile(filepath.Join(private, "main.tf.json"), r.Fetch.module(), 0o600); err != nil {
		return err
	}
	for i, text := range r.Settings {
		name := fmt.Sprintf(".terraform.d/%03d.tfrc", i)
		if i == 0 {
			name = ".terraformrc"
		}
		if err := os.WriteFile(filepath.Join(private, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	maps.DeleteFunc(environ, func(name, _ string) bool {
		return strings.HasPrefix(name, "XDG_") || name == "TERRAFORM_CONFIG" || strings.HasPrefix(name, "TF_") && !strings.HasPrefix(name, "TF_REGISTRY_")
	})
	for name, token := range r.Tokens {
		if strings.HasPrefix(name, tokenPrefix) {
			environ[name] = token
		}
	}
	cmd := exec.CommandContext(ctx, r.Engine.Path, "init", "-no-color", "-input=false", "-backend=false")
	cmd.Env = environ.With(process.Environ{"HOME": private, "TMPDIR": private, cacheVariable: stage, "CHECKPOINT_DISABLE": "1"}).List()
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = private, process.OwnGroup(syscall.SIGKILL), process.Linger
	confine(cmd)
	return process.RunQuietly(cmd)
}

// module returns a module that requires the providers. It is JSON, so that no name can inject configuration.
func (w Wanted) module() []byte {
	type requirement struct {
		Source  string `json:"source"`
		Version string `json:"version,omitempty"`
	}
	required := map[string]requirement{}
	for i, source := range w.Sources() {
		required[fmt.Sprint("p", i)] = requirement{source, strings.Join(w[source], ", ")}
	}
	text, _ := json.Marshal(required)
	return fmt.Appendf(nil, `{"terraform": {"required_providers": %s}}`, text)
}
