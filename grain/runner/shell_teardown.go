package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/hook"
)

// undoing is one run of the destroy commands.
type undoing struct {
	grain.Deployment
	// read has the values of the outputs that the commands read, and numbers are the deployments that have those.
	read    map[string]string
	numbers []int
}

// destroyShell runs the destroy commands for each distinct set of the outputs that they read, newest first.
func (r *run) destroyShell(ctx context.Context) error {
	if len(r.Spec.Destroy.Commands) == 0 {
		return r.runNoCommands(ctx)
	}
	r.addDeploymentSecrets()
	if err := r.prepare(ctx); err != nil {
		return err
	}
	all, err := r.undoings(ctx)
	if err != nil {
		return err
	}
	var failures []error
	environ := r.environ
	for i, u := range all {
		r.environ = maps.Clone(environ)
		err := r.undo(ctx, u, i, len(all))
		if err != nil && len(u.read) > 0 && (len(all) > 1 || u.Number > 1) {
			err = fmt.Errorf("for %s: %w", u.title(), err)
		}
		switch {
		case ctx.Err() != nil:
			return errors.Join(append(failures, err)...)
		case err != nil:
			// What the others made is no less in need of destroying.
			failures = append(failures, err)
		case i < len(all)-1 || len(failures) > 0:
			// The last is not given up: with no deployment left, another try would run the commands with no outputs.
			if err := r.host.BeginApply(ctx, grain.Intent{NoChanges: true, Undone: u.numbers}); err != nil {
				return err
			}
		}
	}
	return errors.Join(failures...)
}

func (r *run) undo(ctx context.Context, u undoing, index, of int) error {
	defer r.scripts.Close()
	dir := r.dir
	if of > 1 {
		r.note("deployment %d of %d, newest first: %s", index+1, of, u.title())
		dir = filepath.Join(dir, fmt.Sprint("deployment-", index+1))
	}
	s := &shellRun{run: r, activity: u.Destroy, inputs: u.Inputs, phase: "destroy"}
	if err := s.ready(ctx, dir, u.Outputs); err != nil {
		return err
	} else if err := r.host.BeginApply(ctx, grain.Intent{NoChanges: true}); err != nil {
		return err
	}
	return s.runCommands(ctx)
}

// title names the outputs that tell the deployment from the others.
func (u undoing) title() string {
	const width = 80
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(u.read)) {
		if output := u.Outputs[name]; !output.Sensitive && len(output.Value) <= width {
			name += "=" + string(output.Value)
		}
		pairs = append(pairs, name)
	}
	return someOf(pairs)
}

func (r *run) addDeploymentSecrets() {
	for _, deployment := range r.Deployments {
		for _, secret := range (grain.Spec{Inputs: deployment.Inputs, Destroy: deployment.Destroy}).Secrets() {
			r.addSecret(secret)
		}
		for _, output := range deployment.Outputs {
			if output.Sensitive {
				r.addSecret(output.Value)
			}
		}
	}
}

// undoings always has the current commands run, since a deploy that gave no outputs may still have made something.
func (r *run) undoings(ctx context.Context) (all []undoing, err error) {
	scripts, err := r.scriptFolders(ctx)
	if err != nil {
		return nil, err
	}
	current, currentRuns := hook.NewReading(r.Spec.Destroy.Commands, scripts), false
	for _, deployment := range slices.Backward(r.Deployments) {
		u := undoing{Deployment: deployment, read: outputsRead(current, deployment), numbers: []int{deployment.Number}}
		u.Inputs, u.Destroy = withInputsOf(r.Spec.Inputs, deployment.Inputs), withValuesOf(r.Spec.Destroy, deployment.Destroy)
		// Commands that have changed since are taken for a correction, unless they no longer deal with these outputs.
		var retired map[string]string
		if len(u.read) == 0 {
			retired = outputsRead(hook.NewReading(deployment.Destroy.Commands, scripts), deployment)
		}
		if len(retired) > 0 {
			u.read, u.Destroy = retired, deployment.Destroy
		}
		if same := slices.IndexFunc(all, u.isWithin); same >= 0 {
			all[same].numbers = append(all[same].numbers, deployment.Number)
		} else {
			all, currentRuns = append(all, u), currentRuns || len(retired) == 0
		}
	}
	if !currentRuns {
		all = slices.Insert(all, 0, undoing{Deployment: grain.Deployment{Inputs: r.Spec.Inputs, Destroy: r.Spec.Destroy}})
	}
	return all, nil
}

// isWithin is true if the commands would see nothing in u that they do not see in newer.
func (u undoing) isWithin(newer undoing) bool {
	for name, value := range u.read {
		if other, read := newer.read[name]; !read || other != value {
			return false
		}
	}
	return true
}

func outputsRead(commands hook.Reading, deployment grain.Deployment) map[string]string {
	read := map[string]string{}
	for name, output := range deployment.Outputs {
		if commands.Reads(name) {
			read[name] = grain.Value{JSON: output.Value}.Text()
		}
	}
	return read
}

// scriptFolders has the paths of the grain's files and workspace directories, by the names that commands know them by.
func (r *run) scriptFolders(ctx context.Context) (paths map[string]string, err error) {
	paths = map[string]string{}
	for name := range r.Spec.Directories {
		paths[name] = r.environ[name]
	}
	for _, file := range r.Spec.Files {
		if paths[filepath.Base(file.Name)], err = r.locate(ctx, file.Source); err != nil {
			return nil, fmt.Errorf("the file %s: %w", file.Name, err)
		}
	}
	return paths, nil
}

// withValuesOf gives each command the values that it had earlier, if it was the same then: a thing is destroyed in the region
// where it was made.
func withValuesOf(current, earlier grain.Activity) grain.Activity {
	current.Commands = slices.Clone(current.Commands)
	for i, command := range current.Commands {
		if i >= len(earlier.Commands) || earlier.Commands[i].Script != command.Script || len(earlier.Commands[i].Values) != len(command.Values) {
			continue
		}
		current.Commands[i].Values = slices.Clone(command.Values)
		for j, value := range earlier.Commands[i].Values {
			current.Commands[i].Values[j] = earlierUnlessSecret(value, command.Values[j])
		}
	}
	return current
}

func withInputsOf(current, earlier map[string]grain.Value) map[string]grain.Value {
	inputs := map[string]grain.Value{}
	maps.Copy(inputs, current)
	for name, value := range earlier {
		inputs[name] = earlierUnlessSecret(value, current[name])
	}
	return inputs
}

// earlierUnlessSecret prefers a current secret, since the earlier one may have been revoked.
func earlierUnlessSecret(earlier, current grain.Value) grain.Value {
	if current.Sensitive {
		return current
	}
	return earlier
}
