// Package sandbox starts processes that cannot reach torq's own files, or any process but their own. It needs no root.
//
// A confined process starts as a helper, which is any program that imports this package. The helper restricts
// itself and then execs the real program, whose children inherit the restrictions. Where the kernel allows
// a user namespace, the helper covers files with mounts. Elsewhere it uses Landlock, which can only allow, and so
// allows everything except the hidden files. Landlock keeps signals inside in both cases, from Linux 6.12.
//
// [Sandbox.Confine] is for one short command. A run gets a [Room].
package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// helperName is the name under which a program acts as the helper.
const helperName = "torq-sandbox"

// envPrefix is put before the real program's variables while the helper runs, so that an LD_PRELOAD among them cannot
// affect it.
const envPrefix = "_"

// Policy lists absolute paths. Links are followed, and a path that does not exist is passed over.
// The rest of the machine stays as the user has it.
type Policy struct {
	// Hidden can be neither read nor changed. A home folder inside a hidden one is exempt. If the home folder is itself
	// listed, its dotfiles are exempt.
	Hidden []string
	// ReadOnly cannot be changed.
	ReadOnly []string
	// Shown can be read, even inside a hidden folder, and cannot be changed.
	Shown []string
}

// Config is a sandbox's settings.
type Config struct {
	// Executable is the helper: any program that imports this package. It must stay in place.
	Executable string
	// Dir is a private folder for the rooms' temporary files and sockets.
	Dir string
	// Home is the user's home folder, or empty.
	Home string
	// Policy is asked for each process, so that it covers files that were made since the start.
	Policy func() Policy
}

// Sandbox confines processes. It is safe for concurrent use.
type Sandbox struct {
	config Config
	means  Means
}

// Means are the mechanisms of confinement that the kernel offers.
type Means struct {
	// Mounts is true where a process may have its own user and mount namespaces.
	Mounts bool
	// Landlock is the version of Landlock's interface, or 0.
	Landlock int
}

// The versions of Landlock that first restricted these.
const (
	landlockTruncation = 3
	landlockSignals    = 6
	landlockSockets    = 9
)

// StopsSignals reports whether a confined process can signal only the processes that are confined with it.
func (m Means) StopsSignals() bool { return m.Landlock >= landlockSignals }

// HidesSockets reports whether a hidden Unix socket is out of reach too.
func (m Means) HidesSockets() bool { return m.Mounts || m.Landlock >= landlockSockets }

// String names the means.
func (m Means) String() string {
	switch {
	case !m.Mounts:
		return "Landlock"
	case m.StopsSignals():
		return "namespaces and Landlock"
	}
	return "namespaces"
}

// Unsupported says in a few words why the kernel cannot confine.
type Unsupported string

// Error returns the reason.
func (u Unsupported) Error() string { return string(u) }

// New tries the kernel's means on the policy, and keeps the best that works. If none does, the error is an [Unsupported].
func New(config Config) (*Sandbox, error) {
	landlock, err := landlockVersion()
	if err != nil {
		return nil, err
	} else if config.Dir, err = privateDir(config.Dir); err != nil {
		return nil, err
	}
	s := &Sandbox{config, Means{Mounts: true, Landlock: landlock}}
	if err = s.probe(); err == nil {
		return s, nil
	} else if landlock < landlockTruncation {
		return nil, Unsupported(fmt.Sprintf("the kernel has no Landlock of Linux 6.2 or later, and refuses a user namespace (%v)", err))
	}
	s.means.Mounts = false
	if err := s.probe(); err != nil {
		return nil, Unsupported(fmt.Sprintf("the kernel refuses both a user namespace and Landlock (%v)", err))
	}
	return s, nil
}

// Means says how the sandbox confines.
func (s *Sandbox) Means() Means { return s.means }

func (s *Sandbox) probe() error {
	var stderr bytes.Buffer
	cmd := exec.Command("/bin/sh", "-c", ":")
	cmd.Env, cmd.Dir, cmd.Stderr = []string{}, "/", &stderr
	s.Confine(cmd)
	err := cmd.Run()
	if text := strings.TrimPrefix(strings.TrimSpace(stderr.String()), helperName+": "); err != nil && text != "" {
		return errors.New(text)
	} else if failure, ok := errors.AsType[*os.PathError](err); ok {
		return failure.Err
	}
	return err
}

// Confine changes a command that has not started, so that it runs confined, and may also use the folders in writable.
func (s *Sandbox) Confine(cmd *exec.Cmd, writable ...string) {
	launch := s.launch(helperConfig{layout: s.layout(writable), OwnSignals: true}, cmd.Dir, cmd.Path, cmd.Args, cmd.Environ())
	cmd.Path, cmd.Args, cmd.Env, cmd.Dir = launch.Path, launch.Args, launch.Env, "/"
	cmd.SysProcAttr = withNamespaces(cmd.SysProcAttr, launch.Namespaces)
}

// helperConfig tells the helper what to do.
type helperConfig struct {
	Means Means
	layout
	// Scratch is a hidden folder that the helper may mount on.
	Scratch string
	// OwnSignals is false if a keeper has already scoped signals.
	OwnSignals bool
	// UID and GID are the user's, which a new namespace does not tell.
	UID, GID int
	// Dir is where Path runs.
	Dir, Path string
}

// launch is how to start the helper. Its JSON must stay compatible, since a keeper from an older torq may read it.
type launch struct {
	Path       string
	Args, Env  []string
	Namespaces bool
}

func (s *Sandbox) launch(e helperConfig, dir, path string, args, environ []string) launch {
	e.Means, e.Scratch, e.UID, e.GID, e.Dir, e.Path = s.means, s.config.Dir, os.Geteuid(), os.Getegid(), cmp.Or(dir, "/"), path
	text, _ := json.Marshal(e)
	l := launch{Path: s.config.Executable, Args: append([]string{helperName, string(text)}, args...), Env: []string{}, Namespaces: s.means.Mounts}
	for _, pair := range environ {
		l.Env = append(l.Env, envPrefix+pair)
	}
	return l
}
