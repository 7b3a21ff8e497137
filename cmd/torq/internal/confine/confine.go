// Package confine lists the files of this machine that a run must not reach, and builds a runner that hides them.
package confine

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/profile"
	"github.com/torq-env/torq/grain/runner"
	"github.com/torq-env/torq/grain/sandbox"
	"github.com/torq-env/torq/grain/tool"
)

// OptedOut is why an agent with --no-sandbox is unconfined.
const OptedOut = "it was started with --no-sandbox"

// packagedSettings hold the tokens and keys of the systemd units. Only root can read them.
var packagedSettings = []string{"/etc/torq/server.env", "/etc/torq/agent.env"}

// Machine is what an agent works with.
type Machine struct {
	Home   home.Home
	Binary home.Binary
	Tools  *tool.Cache
}

// Unconfined returns a runner without a sandbox. executable is the copy of the binary in the agent's folder.
func (m Machine) Unconfined(executable string) *runner.Runner {
	return &runner.Runner{Tools: m.Tools, Executable: executable, Environ: os.Environ()}
}

// Confined returns a runner that confines its runs, or else an error, which is a [sandbox.Unsupported] if the kernel is why.
func (m Machine) Confined(executable string) (*runner.Runner, error) {
	r := m.Unconfined(executable)
	database := findDatabase()
	r.Environ = slices.DeleteFunc(r.Environ, database.isPassword)
	// The sandbox protects only paths that exist. If one cannot be made here, a run cannot make it either.
	_ = os.MkdirAll(m.Tools.Dir(), 0o755)
	profiles, err := profile.UserDir()
	if err == nil {
		_ = os.MkdirAll(profiles, 0o700)
	}
	// The user's own server may be in the default folder. Make it now, or a run could, and so choose what is hidden.
	defaultHome, _ := home.Default()
	if defaultHome != "" {
		_ = defaultHome.Create()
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
		if defaultHome != "" {
			policy.Hidden = append(policy.Hidden, privatePaths(defaultHome)...)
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

// ConfinedIfPossible falls back to an unconfined runner if the sandbox is unwanted or unsupported, and returns why.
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

// privatePaths lists the folder, its server's secret files, and the targets of its links, such as a key on another
// disk.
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

// defaultSocketDirs are where PostgreSQL also listens, whatever address torq uses. It often needs no password there.
var defaultSocketDirs = []string{"/var/run/postgresql", "/tmp"}

// database describes how this user can connect to PostgreSQL.
type database struct {
	// files hold passwords and keys, or are sockets.
	files []string
	inUse bool
	// trustsUser is true if torq itself gets in by a socket, with no password.
	trustsUser bool
}

func findDatabase() database {
	home, address := os.Getenv("HOME"), os.Getenv("TORQ_DATABASE_URL")
	parsed, err := url.Parse(address)
	if address == "" || err != nil {
		return database{}
	}
	d := database{inUse: true}
	for _, name := range []string{".pgpass", ".pg_service.conf", ".postgresql/postgresql.key"} {
		if file := filepath.Join(home, name); isOwnFile(file) {
			d.files = append(d.files, file)
		}
	}
	for _, file := range []string{
		os.Getenv("PGPASSFILE"), os.Getenv("PGSERVICEFILE"), os.Getenv("PGSSLKEY"),
		parsed.Query().Get("passfile"), parsed.Query().Get("servicefile"), parsed.Query().Get("sslkey"),
	} {
		if whole, err := filepath.Abs(file); err == nil && file != "" {
			d.files = append(d.files, whole)
		}
	}
	config, err := pgconn.ParseConfig(address)
	if err != nil {
		return d
	}
	for _, host := range append(config.Fallbacks, &pgconn.FallbackConfig{Host: config.Host, Port: config.Port}) {
		folders := defaultSocketDirs
		if filepath.IsAbs(host.Host) {
			folders, d.trustsUser = append([]string{host.Host}, folders...), config.Password == ""
		}
		for _, folder := range folders {
			d.files = append(d.files, socketIn(folder, host.Port, home))
		}
	}
	return d
}

// isOwnFile is false for a link to another user's file. A run could plant such a link to hide that file from other
// runs.
func isOwnFile(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	real, _ := filepath.EvalSymlinks(path)
	return real == path || int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// socketIn returns the whole folder if that is PostgreSQL's own, since the socket is made anew at each of its starts.
func socketIn(folder string, port uint16, home string) string {
	if info, err := os.Stat(folder); err == nil && info.Mode()&os.ModeSticky != 0 || strings.HasPrefix(home+"/", filepath.Clean(folder)+"/") {
		return filepath.Join(folder, fmt.Sprint(".s.PGSQL.", port))
	}
	return folder
}

// isPassword reports whether a NAME=value is a password that torq would use.
func (d database) isPassword(pair string) bool {
	name, _, _ := strings.Cut(pair, "=")
	return d.inUse && slices.Contains([]string{"PGPASSWORD", "PGSSLPASSWORD"}, name)
}
