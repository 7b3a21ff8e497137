package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/workspace"
)

// destroyRun is one run of the destroy commands.
type destroyRun struct {
	grain.Deployment
	used hook.UsedVariables
	// read has the values of the outputs that the commands read. numbers are the deployments with those values.
	read    map[string]string
	numbers []int
}

// destroy runs the destroy commands for each distinct set of the outputs that they read, newest first.
func (d *driver) destroy(ctx context.Context) error {
	all, err := d.destroyRuns(ctx)
	if err != nil {
		return err
	}
	var failures []error
	environ := d.Environ
	for i, r := range all {
		d.Environ = maps.Clone(environ)
		err := d.destroyOne(ctx, r, i, len(all))
		if err != nil && len(r.read) > 0 && (len(all) > 1 || r.Number > 1) {
			err = fmt.Errorf("for %s: %w", r.title(), err)
		}
		switch {
		case ctx.Err() != nil:
			return errors.Join(append(failures, err)...)
		case err != nil:
			// Go on, since the other deployments still need destroying.
			failures = append(failures, err)
		case i < len(all)-1 || len(failures) > 0:
			// Record each but the last. With no deployment left, a retry would run the commands with no outputs.
			if err := d.BeginApply(ctx, grain.Intent{NoChanges: true, Undone: r.numbers}); err != nil {
				return err
			}
		}
	}
	return errors.Join(failures...)
}

func (d *driver) destroyOne(ctx context.Context, r destroyRun, index, of int) error {
	defer d.Scripts.Close()
	dir := d.Dir
	if of > 1 {
		d.Note("deployment %d of %d, newest first: %s", index+1, of, r.title())
		dir = filepath.Join(dir, fmt.Sprint("deployment-", index+1))
	}
	if err := d.UseEnvVars(ctx, r.EnvVars); err != nil {
		return err
	}
	c := &commandRun{driver: d, activity: r.Destroy, inputs: r.Inputs, phase: "destroy"}
	if err := c.setUp(ctx, dir, r.Outputs); err != nil {
		return err
	} else if err := d.BeginApply(ctx, grain.Intent{NoChanges: true}); err != nil {
		return err
	}
	return c.runCommands(ctx)
}

// title names the outputs that tell the deployment from the others.
func (r destroyRun) title() string {
	const width = 80
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(r.read)) {
		if output := r.Outputs[name]; !output.Sensitive && len(output.Value) <= width {
			name += "=" + string(output.Value)
		}
		pairs = append(pairs, name)
	}
	return workspace.SomeOf(pairs)
}

func (d *driver) addDeploymentSecrets() {
	for _, deployment := range d.Deployments {
		for _, secret := range (grain.Spec{Inputs: deployment.Inputs, EnvVars: deployment.EnvVars, Destroy: deployment.Destroy}).Secrets() {
			d.AddSecret(secret)
		}
		for _, output := range deployment.Outputs {
			if output.Sensitive {
				d.AddSecret(output.Value)
			}
		}
	}
}

// destroyRuns lists the runs of the destroy commands. If they read no output, they run once, with the newest values.
func (d *driver) destroyRuns(ctx context.Context) (all []destroyRun, err error) {
	scripts, err := d.scriptFolders(ctx)
	if err != nil {
		return nil, err
	}
	current := destroyRun{Deployment: grain.Deployment{Inputs: d.Spec.Inputs, EnvVars: d.Spec.EnvVars, Destroy: d.Spec.Destroy}}
	current.used = hook.FindUsedVariables(d.Spec.Destroy.Commands, scripts)
	if n := len(d.Deployments); n > 0 {
		current.Outputs = d.Deployments[n-1].Outputs
	}
	if len(outputsRead(current.used, current.Deployment)) == 0 {
		all = []destroyRun{current}
	}
	for _, deployment := range slices.Backward(d.Deployments) {
		r := current.asOf(deployment, scripts)
		same := slices.IndexFunc(all, r.isCoveredBy)
		if same < 0 {
			all = append(all, r)
			continue
		}
		all[same].numbers = append(all[same].numbers, deployment.Number)
		if r.valuesLostIn(all[same]) {
			d.WarnLeftBehind("an earlier deploy had other values for the destroy commands, and no output tells it from the later one; " +
				"the commands ran only with the later values, so what it made may remain")
		}
	}
	return all, nil
}

// asOf gives the current commands an earlier deployment's values, so a thing is destroyed in the region that has it.
func (r destroyRun) asOf(deployment grain.Deployment, scripts map[string]string) destroyRun {
	r.Number, r.Outputs, r.numbers = deployment.Number, deployment.Outputs, []int{deployment.Number}
	r.Inputs, r.EnvVars = earlierValues(r.Inputs, deployment.Inputs), earlierValues(r.EnvVars, deployment.EnvVars)
	r.read = outputsRead(r.used, deployment)
	switch own := deployment.Destroy; {
	case len(own.Commands) == 0:
	case slices.EqualFunc(own.Commands, r.Destroy.Commands, isSameCommand):
		r.Destroy = withValuesOf(r.Destroy, own)
	case len(r.read) == 0 || !slices.Equal(plainValues(own), plainValues(r.Destroy)):
		// Changed commands count as a fix of the old ones only if they use the same outputs and values.
		r.Destroy, r.used = own, hook.FindUsedVariables(own.Commands, scripts)
		r.read = outputsRead(r.used, deployment)
	}
	return r
}

func isSameCommand(a, b grain.Command) bool {
	return a.Script == b.Script && len(a.Values) == len(b.Values)
}

// plainValues lists the values of an activity's templates, less the secrets.
func plainValues(activity grain.Activity) (texts []string) {
	for _, command := range activity.Commands {
		for _, value := range command.Values {
			if !value.Sensitive {
				texts = append(texts, value.Text())
			}
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// valuesLostIn reports whether r's commands would be given a value that those of newer are not.
func (r destroyRun) valuesLostIn(newer destroyRun) bool {
	kept := plainValues(newer.Destroy)
	isLost := func(text string) bool { return !slices.Contains(kept, text) }
	lost := func(own, others map[string]grain.Value) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(own)), func(name string) bool {
			return r.used[name] && !own[name].Sensitive && own[name].Text() != others[name].Text()
		})
	}
	return slices.ContainsFunc(plainValues(r.Destroy), isLost) || lost(r.Inputs, newer.Inputs) || lost(r.EnvVars, newer.EnvVars)
}

// isCoveredBy reports whether newer reads every output that r reads, with the same value.
func (r destroyRun) isCoveredBy(newer destroyRun) bool {
	for name, value := range r.read {
		if other, read := newer.read[name]; !read || other != value {
			return false
		}
	}
	return true
}

func outputsRead(commands hook.UsedVariables, deployment grain.Deployment) map[string]string {
	read := map[string]string{}
	for name, output := range deployment.Outputs {
		if commands.Reads(name) {
			read[name] = grain.Value{JSON: output.Value}.Text()
		}
	}
	return read
}

// scriptFolders has the paths of the grain's files and workspace directories, by the names that commands know them by.
func (d *driver) scriptFolders(ctx context.Context) (paths map[string]string, err error) {
	paths = map[string]string{}
	for name := range d.Spec.Directories {
		paths[name] = d.Environ[name]
	}
	for _, file := range d.Spec.Files {
		if paths[filepath.Base(file.Name)], err = d.Locate(ctx, file.Source); err != nil {
			return nil, fmt.Errorf("the file %s: %w", file.Name, err)
		}
	}
	return paths, nil
}

// withValuesOf gives the same commands their earlier values.
func withValuesOf(current, earlier grain.Activity) grain.Activity {
	current.Commands = slices.Clone(current.Commands)
	for i, command := range current.Commands {
		current.Commands[i].Values = slices.Clone(command.Values)
		for j, value := range earlier.Commands[i].Values {
			current.Commands[i].Values[j] = earlierUnlessSecret(value, command.Values[j])
		}
	}
	return current
}

func earlierValues(current, earlier map[string]grain.Value) map[string]grain.Value {
	values := map[string]grain.Value{}
	maps.Copy(values, current)
	for name, value := range earlier {
		values[name] = earlierUnlessSecret(value, current[name])
	}
	return values
}

// earlierUnlessSecret prefers a current secret, since the earlier one may have been revoked.
func earlierUnlessSecret(earlier, current grain.Value) grain.Value {
	if current.Sensitive {
		return current
	}
	return earlier
}
