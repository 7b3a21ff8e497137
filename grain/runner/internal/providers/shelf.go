package providers

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/runner/internal/process"
	"github.com/torq-env/torq/grain/tool"
)

// Order is what a confined run asks of its agent.
type Order struct {
	// Engine does the fetching, with the CLI configuration in Settings, the main file first. Between them they choose the
	// shelf, so a run that gives its own fills only a shelf of its own.
	Engine   tool.Tool
	Settings []string
	// Tokens are the run's TF_TOKEN_ variables, which open a registry and have no say in what it serves.
	Tokens process.Environ
	Fetch  Wanted
	// Used are the packages that the run has linked to.
	Used []string
}

const tokenPrefix = "TF_TOKEN_"

// NewOrder reads the CLI configuration that the engine would, with these variables.
func NewOrder(engine tool.Tool, environ process.Environ) Order {
	o := Order{Engine: engine, Settings: []string{""}, Tokens: maps.Clone(environ)}
	maps.DeleteFunc(o.Tokens, func(name, _ string) bool { return !strings.HasPrefix(name, tokenPrefix) })
	home := environ["HOME"]
	mains, folders := []string{filepath.Join(home, ".terraformrc")}, []string{filepath.Join(home, ".terraform.d")}
	if named := cmp.Or(environ["TF_CLI_CONFIG_FILE"], environ["TERRAFORM_CONFIG"]); named != "" {
		mains, folders = []string{named}, nil
	} else if engine.Name == tool.OpenTofu {
		xdg := filepath.Join(environ["XDG_CONFIG_HOME"], "opentofu")
		mains, folders = []string{filepath.Join(home, ".tofurc"), mains[0], filepath.Join(xdg, "tofurc")}, append(folders, xdg)
	}
	for _, file := range mains {
		if text, err := os.ReadFile(file); err == nil {
			o.Settings[0] = string(text)
			break
		}
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".json"), ".tfrc") {
				text, _ := os.ReadFile(filepath.Join(folder, entry.Name()))
				o.Settings = append(o.Settings, string(text))
			}
		}
	}
	return o
}

// Shelf is a cache that only an agent writes to. Its packages appear whole, so reading it takes no lock.
type Shelf struct {
	cache Cache
	// mirrors are folders whose providers are none of the shelf's business.
	mirrors []string
}

// Shelf returns the order's, among the caches under root.
func (o Order) Shelf(root string) Shelf {
	maker := ""
	if o.Engine.Source == "path" {
		// A blueprint can set the PATH.
		maker = o.Engine.Path
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q", maker, o.Settings))
	return Shelf{cache: Cache{home: filepath.Join(root, fmt.Sprintf("%x", key[:16]))}}
}

// Besides leaves out the providers that an init in dir finds in a local mirror without being told. A run may have put them there.
func (s Shelf) Besides(dir string, environ process.Environ) Shelf {
	data := cmp.Or(environ["XDG_DATA_HOME"], filepath.Join(environ["HOME"], ".local", "share"))
	for _, folder := range []string{
		filepath.Join(dir, "terraform.d"), filepath.Join(environ["HOME"], ".terraform.d"), filepath.Join(data, "terraform"), filepath.Join(data, "opentofu"),
	} {
		s.mirrors = append(s.mirrors, filepath.Join(folder, "plugins"))
	}
	return s
}

func (s Shelf) isMirrored(source string) bool {
	return slices.ContainsFunc(s.mirrors, func(mirror string) bool {
		_, err := os.Stat(filepath.Join(mirror, source))
		return err == nil
	})
}

// split takes a package's name apart. It gives nothing for one of another platform.
func split(pkg string) (source, version string) {
	if release, platform := path.Split(pkg); platform == runtime.GOOS+"_"+runtime.GOARCH {
		return path.Dir(path.Dir(release)), path.Base(release)
	}
	return "", ""
}

// Lacks returns those that no package of the shelf satisfies.
func (s Shelf) Lacks(wanted Wanted) Wanted {
	lacking := maps.Clone(wanted)
	maps.DeleteFunc(lacking, func(source string, _ []string) bool { return s.isMirrored(source) })
	for _, pkg := range Installed(s.cache.packages()) {
		source, version := split(pkg)
		if fits, _ := tool.Satisfies(version, lacking[source]...); fits {
			delete(lacking, source)
		}
	}
	return lacking
}

// LinkInto offers the shelf's packages in a run's own plugin cache, and returns the variables that have an init take them.
func (s Shelf) LinkInto(dir string) process.Environ {
	for _, pkg := range Installed(s.cache.packages()) {
		if source, _ := split(pkg); source != "" && !s.isMirrored(source) {
			link := filepath.Join(dir, pkg)
			_, _ = os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(filepath.Join(s.cache.packages(), pkg), link)
		}
	}
	return process.Environ{trustVariable: "1"}
}

// Unlink undoes LinkInto.
func Unlink(dir string) {
	for _, pkg := range Installed(dir) {
		if _, err := os.Readlink(filepath.Join(dir, pkg)); err == nil {
			_ = os.Remove(filepath.Join(dir, pkg))
		}
	}
}

// Unwritable reports whether init failed as it tried to download over a package of the shelf.
func Unwritable(err error) bool {
	return err != nil && mentions(err, "install") && (mentions(err, "read-only file system") || mentions(err, "permission denied"))
}

// Installed lists the packages in a folder, each as host/namespace/name/version/platform.
func Installed(dir string) []string {
	packages, _ := fs.Glob(os.DirFS(dir), "*/*/*/*/*")
	return packages
}

// unpacked is Installed without the links.
func unpacked(dir string) []string {
	return slices.DeleteFunc(Installed(dir), func(pkg string) bool {
		info, err := os.Lstat(filepath.Join(dir, pkg))
		source, _ := split(pkg)
		return err != nil || !info.IsDir() || source == ""
	})
}

// Downloaded returns the versions that an init had to fetch into a run's own plugin cache.
func Downloaded(dir string) Wanted {
	wanted := Wanted{}
	for _, pkg := range unpacked(dir) {
		source, version := split(pkg)
		wanted[source] = []string{version}
	}
	return wanted
}
