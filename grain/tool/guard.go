package tool

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain/internal/process"
)

// guardedSettings are the condaSettings that a guarded cache reads. Only the first can name a package mirror.
var guardedSettings = []string{".condarc", ".netrc", ".mamba/auth"}

// guard has what an install runs with. A fixed one keeps the callers of Ensure from influencing what the cache holds.
type guard struct {
	env        process.Environ
	micromamba []executable
	settings   []string
	confine    func(cmd *exec.Cmd, writable ...string)
}

// Guard prepares the cache for requests from untrusted code, and must be called before the first. A request's variables
// then give only the PATH to search. Installs use environ, and the micromamba that is on its PATH now. Every program is
// started through confine.
func (c *Cache) Guard(environ []string, confine func(cmd *exec.Cmd, writable ...string)) {
	env := without(newEnvironment(environ), "XDG_CONFIG_HOME=")
	c.guard = &guard{env, find(env, "micromamba"), guardedSettings, confine}
}

// Supplies lists the files outside the cache that decide which tools it returns, and that untrusted code must not
// change. It creates an empty ~/.condarc if micromamba would read one, since only a file that exists can be protected.
func (c *Cache) Supplies(environ []string) (files []string) {
	env := newEnvironment(environ)
	programs := []string{"micromamba"}
	for _, tool := range catalog {
		programs = append(programs, tool.binary)
	}
	for _, program := range programs {
		for _, found := range find(env, program) {
			files = append(files, found.path)
		}
	}
	if home := env["HOME"]; slices.Contains(c.sources, fromConda) && len(find(env, "micromamba")) > 0 && filepath.IsAbs(home) {
		settings := filepath.Join(home, guardedSettings[0])
		if file, err := os.OpenFile(settings, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_ = file.Close()
		}
		files = append(files, settings, env["CONDARC"], env["MAMBARC"])
	}
	return slices.Concat(files, []string{env["SSL_CERT_FILE"]}, filepath.SplitList(env["SSL_CERT_DIR"]))
}

// guardFor returns the cache's guard or, if it has none, one that trusts a request's variables.
func (c *Cache) guardFor(env process.Environ) *guard {
	if c.guard != nil {
		return c.guard
	}
	return &guard{env, find(env, "micromamba"), condaSettings, func(*exec.Cmd, ...string) {}}
}
