// Package workspace is what the driver of every kind works with: the run's folder and unpacked sources, its variables and
// credentials, its tools and hooks, its log, in which secrets are hidden, and its calls to the server.
package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/mask"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/tool"
)

// Host is a run's way to the server. Its calls wait out an outage, so an error is final.
type Host interface {
	protocol.Sender
	Snapshot(ctx context.Context, digest string) (io.ReadCloser, error)
	// WatchState has every whole, new version of these files uploaded, even after a crash. A later
	// file beats those before it.
	WatchState(files ...string) error
	// KeepState has a state uploaded that could not be written to disk. It beats every watched file.
	KeepState(state []byte)
	// HoldLock says which lock the run holds on its remote state, or with a zero one that it holds none.
	HoldLock(lock grain.Lock)
	// Progress and Log do not wait for the server.
	Progress(progress grain.Progress)
	Log(stream grain.Stream, text string)
}

// Machine is what the agent does for a run. Its heavier libraries thus stay out of programs that only read blueprints.
type Machine interface {
	// FindTool installs the tool if need be.
	FindTool(ctx context.Context, request tool.Request) (tool.Tool, error)
	// IsFirstToWarn is false if another grain of the environment has given the same warning on this agent.
	IsFirstToWarn(warning Warning) bool
	// Unpack extracts a snapshot into a new folder.
	Unpack(archive io.Reader, digest, dir string) error
	// LendGitAccess has git use the credentials of the run's repository.
	LendGitAccess(w *Workspace) error
}

// Workspace is one run under way.
type Workspace struct {
	grain.Run
	Host    Host
	machine Machine
	// Dir is the run's own folder, root its copy of the repository, and unit the grain's folder in that.
	Dir, Root, SourceDir string
	// Deadline is that of the run's context, which a confined run's own context lacks.
	Deadline time.Time
	// CheckFolder is the kind's check of the grain's folder.
	CheckFolder func(dir string) error
	// Approved is the bundle of the approved plan, in a run that applies one.
	Approved []byte

	// Mask are hidden in all that the run logs or reports.
	Mask           mask.Set
	Stdout, Stderr io.WriteCloser
	// Tap, if set, is also given what is written to Stdout.
	Tap io.Writer
	// Scripts holds the processes of hooks and commands, and those that they left running.
	Scripts process.Group

	// Mu guards what follows, for a driver whose tools call back while a hook runs.
	Mu      sync.Mutex
	Environ process.Environ
	// BaseEnviron is Environ as the agent, the shell, the credentials and env-vars gave it.
	BaseEnviron process.Environ
	// Chosen are the versions of tools that the server is to record.
	Chosen  grain.Tools
	Outputs map[string]grain.Output
	// ApplyBegun is true once the server has let the run change resources.
	ApplyBegun bool
	LeftBehind []string
	Left       LeftFiles
	warnings   []string
	// snapshotDirs has the folder of each unpacked snapshot, by its digest.
	snapshotDirs map[string]string
}

// New returns the workspace of a run in dir. The run inherits these NAME=value pairs.
func New(run grain.Run, dir string, inherited []string, host Host, machine Machine) *Workspace {
	if run.Action.Inspects() {
		host = planOnlyHost{host}
	}
	w := &Workspace{Run: run, Host: host, machine: machine, Dir: dir, Environ: process.ParseEnviron(inherited), snapshotDirs: map[string]string{}}
	w.Stdout, w.Stderr = w.Mask.Writer(logWriter{w, grain.Stdout}), w.Mask.Writer(logWriter{w, grain.Stderr})
	for _, secret := range append(run.Spec.Secrets(), run.Secrets...) {
		w.AddSecret(secret)
	}
	return w
}

// Finish does nothing. It is for a driver that has nothing to clear up.
func (w *Workspace) Finish(_ context.Context, _ *grain.Result, err error) error { return err }

// Close ends the run's scripts and its log, and adds to its result what the run has gathered.
func (w *Workspace) Close(result *grain.Result) {
	w.Scripts.Close()
	_, _ = w.Stdout.Close(), w.Stderr.Close()
	result.Warnings = w.warnings
	// Until an apply has begun, nothing has been left.
	if w.ApplyBegun {
		result.LeftBehind = w.LeftBehind
	}
}

// Exec runs a program in the grain's folder, with the run's variables, and logs what it prints.
func (w *Workspace) Exec(ctx context.Context, path string, args ...string) error {
	return process.Command{Path: path, Args: args, Dir: cmp.Or(w.SourceDir, w.Dir), Environ: w.Environ, Stdout: w.Stdout, Stderr: w.Stderr}.Run(ctx)
}

// Warning is one that a grain gives in its environment.
type Warning struct{ EnvID, Grain, Text string }

// InstallFailure marks the error of finding or installing a tool.
type InstallFailure struct{ Err error }

func (f InstallFailure) Error() string { return f.Err.Error() }
func (f InstallFailure) Unwrap() error { return f.Err }

// Tool finds or installs a tool. It warns once of a version that torq is not tested with, unless that is the recorded one.
func (w *Workspace) Tool(ctx context.Context, request tool.Request, recorded string) (tool.Tool, error) {
	request.Environ = w.Environ.List()
	request.Progress = func(progress tool.Progress) { w.Progress(grain.Progress{Step: progress.String(), Aside: true}) }
	chosen, err := w.machine.FindTool(ctx, request)
	if err != nil {
		return chosen, InstallFailure{err}
	}
	w.Note("using %s %s", request.Name, chosen.Version)
	if tested := tool.Tested(request.Name); chosen.Version != recorded && !slices.Contains(tested, chosen.Version) {
		text := fmt.Sprintf("torq is not tested with %s %s, only with %s", request.Name, chosen.Version, strings.Join(tested, ", "))
		if w.machine.IsFirstToWarn(Warning{w.EnvID, w.Grain, text}) {
			w.Warn(text)
		}
	}
	return chosen, nil
}
