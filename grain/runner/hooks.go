package runner

import (
	"context"
	"fmt"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/hook"
	"github.com/torq-env/torq/grain/runner/internal/process"
)

var phases = map[grain.Action]string{
	grain.Deploy: "plan", grain.Apply: "apply", grain.Destroy: "destroy",
	grain.Discover: "plan", grain.Preview: "plan", grain.PreviewDestroy: "plan", grain.Drift: "drift",
}

func (r *run) hasHook(name string) bool {
	_, has := r.Spec.Hooks[name]
	return has
}

// runHook runs the named hook, if the grain has it, and keeps its exports for the rest of the run.
func (r *run) runHook(ctx context.Context, name string) error {
	declared, ok := r.Spec.Hooks[name]
	if !ok {
		return nil
	}
	r.step(name)
	if err := r.runScript(ctx, declared); err != nil {
		return fmt.Errorf("the %s hook %s failed: %w", name, declared.Script.Path, err)
	}
	return nil
}

func (r *run) runScript(ctx context.Context, declared grain.Hook) error {
	path, err := r.locate(ctx, declared.Script)
	if err != nil {
		return err
	}
	script := hook.Hook{
		Script: path, Dir: r.unit, Scratch: r.dir, Environ: r.hookEnviron(),
		Stdout: r.stdout, Stderr: r.stderr, Group: &r.scripts,
	}
	for i, argument := range declared.Arguments {
		text := argument.Text()
		if !fitsProcess(text) {
			return fmt.Errorf("argument %d is over 128 KiB or has a NUL, which no argument may; have the hook read it from a file", i+1)
		}
		script.Args = append(script.Args, text)
	}
	changes, err := script.Run(ctx)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range changes.Unset {
		delete(r.environ, name)
	}
	r.maskSecretVariables(changes.Set)
	return r.setVariables(changes.Set)
}

func (r *run) hookEnviron() process.Environ {
	environ := r.childEnviron().With(r.earlyEnviron()).With(r.identity(phases[r.Action]))
	modulePath := r.unit
	if r.work != nil {
		modulePath = r.work.dir
	}
	for name, value := range map[string]string{
		"TF_EXECUTABLE": r.terraform.Path, "TF_MODULE_PATH": modulePath,
		"TF_PLAN_PATH": r.planFile(), "TF_PLAN_JSON_PATH": r.planJSONFile(),
	} {
		environ["TORQ_"+name], environ["TORQUE_"+name] = value, value
	}
	return environ
}
