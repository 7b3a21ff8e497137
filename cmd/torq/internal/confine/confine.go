// Package confine says what of this machine a run must not reach, and makes the runner that sees to it.
package confine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/profile"
	"github.com/torq-env/torq/grain/runner"
	"github.com/torq-env/torq/grain/sandbox"
	"github.com/torq-env/torq/grain/tool"
)

// OptedOut is the reason of an agent that was told not to confine.
const OptedOut = "it was started with --no-sandbox"

// packagedSettings hold the tokens and keys of the systemd units. Only root can read them.
var packagedSettings = []string{"/etc/torq/server.env", "/etc/torq/agent.env"}

// Machine is what an agent works with.
type Machine struct {
	Home   home.Home
	Binary home.Binary
	Tools  *tool.Cache
}

// Unconfined returns a runner whose runs can do all that the user can. executable is the kept copy of the binary.
func (m Machine) Unconfined(executable string) *runner.Runner {
	return &runner.Runner{Tools: m.Tools, Executable: executable, Environ: os.Environ()}
}

// Confined returns a runner that confines its runs, or else an error, which is a [sandbox.Unsupported] if the kernel is why.
func (m Machine) Confined(executable string) (*runner.Runner, error) {
	r := m.Unconfined(executable)
	database := findDatabase()
	r.Environ = slices.DeleteFunc(r.Environ, database.isPassword)
	// Only what exists can be protected. One that cannot be made here cannot be made by a run either.
	_ = os.MkdirAll(m.Tools.Dir(), 0o755)
	profiles, homeless := profile.UserDir()
	if homeless == nil {
		_ = os.MkdirAll(profiles, 0o700)
	}
	// The user's own server may be there, when this is an agent with a folder of its own. If a run could make it, that would choose what is hidden.
	usual, _ := home.Default()
	if usual != "" {
		_ = usual.Create()
	}
	fixed := sandbox.Policy{
		Hidden:   append(database.files, profiles),
		ReadOnly: append(m.Tools.Supplies(r.Environ), m.Binary.Path),
		Shown:    []string{m.Tools.Dir()},
	}
	for _, file := range packagedSettings {
		if _, err := os.ReadFile(file); err == nil {
			fixed.Hidden = append(fixed.Hidden, file)
		}
	}
	box, err := sandbox.New(sandbox.Config{Executable: executable, Dir: m.Home.Temp(), Home: os.Getenv("HOME"), Policy: func() sandbox.Policy {
		policy := fixed
		policy.Hidden = slices.Concat(fixed.Hidden, privatePaths(m.Home))
		if usual != "" {
			policy.Hidden = append(policy.Hidden, privatePaths(usual)...)
		}
		return policy
	}})
	if err != nil {
		return nil, err
	} else if database.trustsUser && !box.Means().HidesSockets() {
		return nil, sandbox.Unsupported("the kernel cannot hide the Unix socket on which the database lets this user in without a password")
	}
	m.Tools.Guard(r.Environ, box.Confine)
	r.Sandbox = box
	return r, nil
}

// ConfinedIfPossible is Confined, but goes on without the sandbox if it is not wanted or cannot be had, and then says why.
func (m Machine) ConfinedIfPossible(executable string, wanted bool) (r *runner.Runner, unconfined string, err error) {
	if !wanted {
		return m.Unconfined(executable), OptedOut, nil
	}
	r, err = m.Confined(executable)
	if reason, unable := errors.AsType[sandbox.Unsupported](err); unable {
		return m.Unconfined(executable), string(reason), nil
	}
	return r, "", err
}

// RecordServerFiles tells every agent that shares the folder which files outside it are the server's.
func RecordServerFiles(h home.Home, files ...string) error {
	return h.SetPrivateFiles(slices.DeleteFunc(append(files, findDatabase().files...), func(file string) bool { return file == "" }))
}

// privatePaths lists the folder, what its server has noted, and what its links lead to, such as a key on another disk.
func privatePaths(h home.Home) []string {
	paths := append(h.PrivateFiles(), string(h))
	entries, _ := os.ReadDir(string(h))
	for _, entry := range entries {
		// In a folder that is also the user's home, names with a dot are the user's.
		if entry.Type() == os.ModeSymlink && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(string(h), entry.Name()))
		}
	}
	if database, err := filepath.EvalSymlinks(h.Database()); err == nil {
		paths = append(paths, database+"-wal", database+"-shm")
	}
	return paths
}
