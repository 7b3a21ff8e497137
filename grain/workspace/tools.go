package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/tool"
)

// Warning identifies a warning for Machine.IsFirstToWarn.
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

// PinnedTool returns the tool of the grain's kind, and has its version recorded. A later run gets the same version, for
// as long as the grain's constraint allows it.
func (w *Workspace) PinnedTool(ctx context.Context, name tool.Name, constraint string) (tool.Tool, error) {
	request, recorded := tool.Request{Name: name, Constraints: []string{constraint}, PreferTested: true}, w.Tools.Own.Version
	if recorded != "" && tool.Allows(constraint, recorded) {
		request.Constraints = []string{recorded}
	}
	chosen, err := w.Tool(ctx, request, recorded)
	if err == nil {
		w.Chosen.Own = grain.ToolVersion{Name: string(name), Version: chosen.Version}
	}
	return chosen, err
}

// Download returns the path of a file, alone in a folder of the agent's cache. The agent downloads each file once.
func (w *Workspace) Download(ctx context.Context, file tool.File) (string, error) {
	path, err := w.machine.Download(ctx, file, w.Environ.List())
	if err != nil {
		return "", InstallFailure{err}
	}
	return path, nil
}
