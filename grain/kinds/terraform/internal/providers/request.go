package providers

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/tool"
)

// FetchRequest is a confined run's request that its agent fill the shared cache.
type FetchRequest struct {
	// Engine runs the init, with the CLI configuration files in Settings, the main one first. Together they choose the
	// cache, so a run that brings its own cannot affect the cache of other runs.
	Engine   tool.Tool
	Settings []string
	// Tokens are the run's TF_TOKEN_ variables. They give access to a registry, and cannot change what it serves.
	Tokens process.Environ
	Fetch  Wanted
	// Used are the packages that the run has linked to.
	Used []string
}

const tokenPrefix = "TF_TOKEN_"

// NewFetchRequest reads the CLI configuration that the engine would, in dir and with these variables.
func NewFetchRequest(engine tool.Tool, dir string, environ process.Environ) FetchRequest {
	r := FetchRequest{Engine: engine, Settings: []string{""}, Tokens: maps.Clone(environ)}
	maps.DeleteFunc(r.Tokens, func(name, _ string) bool { return !strings.HasPrefix(name, tokenPrefix) })
	home := environ["HOME"]
	mains, folders := []string{filepath.Join(home, ".terraformrc")}, []string{filepath.Join(home, ".terraform.d")}
	if named := namedConfig(dir, environ); named != "" {
		mains, folders = []string{named}, nil
	} else if engine.Name == tool.OpenTofu {
		xdg := filepath.Join(environ["XDG_CONFIG_HOME"], "opentofu")
		mains, folders = []string{filepath.Join(home, ".tofurc"), mains[0], filepath.Join(xdg, "tofurc")}, append(folders, xdg)
	}
	for _, file := range mains {
		if text, err := os.ReadFile(file); err == nil {
			r.Settings[0] = string(text)
			break
		}
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".json"), ".tfrc") {
				text, _ := os.ReadFile(filepath.Join(folder, entry.Name()))
				r.Settings = append(r.Settings, string(text))
			}
		}
	}
	return r
}

// Cache returns the cache under root for the request's engine and settings. Only an agent writes to it.
func (r FetchRequest) Cache(root string) Cache {
	maker := ""
	if r.Engine.Source == "path" {
		// A blueprint can set the PATH.
		maker = r.Engine.Path
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q", maker, r.Settings))
	return Cache{home: filepath.Join(root, fmt.Sprintf("%x", key[:16]))}
}

var commentLine = regexp.MustCompile(`(?m)^\s*(#|//).*`)

// HasDevOverrides is true if the CLI configuration replaces any provider with a local build.
func (r FetchRequest) HasDevOverrides() bool {
	return slices.ContainsFunc(r.Settings, func(text string) bool {
		return strings.Contains(commentLine.ReplaceAllString(text, ""), "dev_overrides")
	})
}

// cachedPackage matches a package's path below the root. It excludes a stage, where a run's own tool may write.
var cachedPackage = regexp.MustCompile(`^[0-9a-f]+/` + packagesName + `(/[^/]+){5}$`)

// InCache reports whether dir is a package in one of the caches under root, with no links to it or in it.
func InCache(root, dir string) bool {
	name, _ := filepath.Rel(root, dir)
	resolved, _ := filepath.EvalSymlinks(dir)
	return cachedPackage.MatchString(name) && resolved == dir && filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !entry.Type().IsRegular() {
			return fs.ErrInvalid
		}
		return err
	}) == nil
}

// Wanted has the constraints on each provider's version, by its host/namespace/name.
type Wanted map[string][]string

// Sources lists the providers in order.
func (w Wanted) Sources() []string { return slices.Sorted(maps.Keys(w)) }

// inState finds the provider in the address of one of its configurations.
var inState = regexp.MustCompile(`provider\["([^"]+)"\]`)

// Needs guesses what an init will install, from the modules' requirements, the state's providers and the lock file.
func Needs(engine tool.Name, declared map[string][]string, ofState []string, lock []byte) Wanted {
	registry := "registry.terraform.io"
	if engine == tool.OpenTofu {
		registry = "registry.opentofu.org"
	}
	wanted := Wanted{}
	add := func(source string, constraints []string) {
		parts := strings.Split(strings.ToLower(source), "/")
		source = strings.Join(append([]string{registry, "hashicorp"}[:max(3-len(parts), 0)], parts...), "/")
		if !strings.HasPrefix(source, "terraform.io/builtin/") {
			wanted[source] = append(wanted[source], constraints...)
		}
	}
	for source, constraints := range declared {
		add(source, constraints)
	}
	for _, address := range ofState {
		if match := inState.FindStringSubmatch(address); match != nil {
			add(match[1], nil)
		}
	}
	for source := range wanted {
		slices.Sort(wanted[source])
	}
	for source, entry := range readLock(lock) {
		if _, needed := wanted[source]; needed {
			wanted[source] = []string{entry.Version}
		}
	}
	return wanted
}
