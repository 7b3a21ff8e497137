package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/tool"
)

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
