package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/module"
	"github.com/torq-env/torq/grain/runner/internal/standin"
)

// answerDependency handles a call for another unit, whose outputs Terragrunt wants. That unit never
// gets this run's override, state or variables.
func (r *run) answerDependency(ctx context.Context, call *standin.Call, unit string) error {
	deployed, err := r.deployedUnit(unit)
	switch {
	case err != nil:
	case call.Command() != "init" && call.Command() != "output":
		err = fmt.Errorf("a dependency is only read, but Terraform's %s was called for it", call.Command())
	case deployed == nil:
		err = r.readRemoteUnit(ctx, call)
	case call.Command() == "output":
		err = r.answerOutputs(call, deployed.Outputs)
	}
	if err != nil {
		return fmt.Errorf("the dependency on %s cannot be answered: %w", r.inRepository(unit), err)
	}
	return nil
}

// deployedUnit returns the nearest upstream grain that deployed the unit, or nil.
func (r *run) deployedUnit(unit string) (*grain.Unit, error) {
	matches := slices.DeleteFunc(slices.Clone(r.Upstream), func(upstream grain.Unit) bool {
		return r.folderOf(upstream) != unit
	})
	slices.SortStableFunc(matches, func(a, b grain.Unit) int { return a.Distance - b.Distance })
	switch {
	case len(matches) == 0:
		return nil, nil
	case len(matches) > 1 && matches[0].Distance == matches[1].Distance:
		return nil, fmt.Errorf("the grains %s and %s both deploy it; depend on one of them, or pass their outputs as inputs",
			matches[0].Grain, matches[1].Grain)
	}
	return &matches[0], nil
}

// folderOf is a unit's real path in the run's tree. That of a stack's unit may not be there.
func (r *run) folderOf(unit grain.Unit) string {
	dir := filepath.Join(r.root, unit.Path)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

// upstreamFolders lists the deployed units other than the run's own.
func (r *run) upstreamFolders() (dirs []string) {
	for _, upstream := range r.Upstream {
		if dir := r.folderOf(upstream); dir != r.unit {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (r *run) readRemoteUnit(ctx context.Context, call *standin.Call) error {
	root := module.Read(call.Dir, r.usesTofu())
	if !root.HasRemoteBackend() {
		return errors.New("no grain that this one depends on deploys it, and it has no remote backend to read. " +
			"Deploy it with a grain, and name that grain in depends-on; torq never uses mock outputs")
	}
	if call.Command() == "init" {
		return r.install(ctx, call, root, call.Flags().Without("no-color", "migrate-state", "force-copy"))
	}
	printed, err := call.Output(ctx, r.dir, r.program("output", "-no-color", "-json"))
	if err != nil {
		return err
	}
	var outputs map[string]grain.Output
	if json.Unmarshal(fromJSON(printed), &outputs) != nil {
		return errors.New("what `output -json` printed for it is not JSON")
	}
	return r.answerOutputs(call, outputs)
}

func (r *run) answerOutputs(call *standin.Call, outputs map[string]grain.Output) error {
	if len(outputs) == 0 {
		return errors.New("it has no outputs. Apply it first, or give its module some; torq never uses mock outputs")
	}
	for _, output := range outputs {
		if output.Sensitive {
			r.secrets.AddJSON(output.Value)
		}
	}
	answer, err := json.Marshal(outputs)
	call.Answer = string(answer) + "\n"
	return err
}
