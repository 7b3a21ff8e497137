package workspace

import (
	"cmp"
	"context"
	"fmt"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/internal/process"
)

var phases = map[grain.Action]string{
	grain.Deploy: "plan", grain.Apply: "apply", grain.Destroy: "destroy",
	grain.Discover: "plan", grain.Preview: "plan", grain.PreviewDestroy: "plan", grain.Drift: "drift",
}

// HasHook reports whether the grain declares the named hook.
func (w *Workspace) HasHook(name string) bool {
	_, has := w.Spec.Hooks[name]
	return has
}

// RunHook runs the named hook with these variables, if the grain has it. It keeps the hook's exports for the rest of the
// run, and its outputs for the result, apart from Outputs.
func (w *Workspace) RunHook(ctx context.Context, name string, environ process.Environ) error {
	declared, ok := w.Spec.Hooks[name]
	if !ok {
		return nil
	}
	w.Step(name)
	if err := w.runScript(ctx, name, declared, environ); err != nil {
		return fmt.Errorf("the %s hook %s failed: %w", name, declared.Script.Path, err)
	}
	return nil
}

func (w *Workspace) runScript(ctx context.Context, name string, declared grain.Hook, environ process.Environ) error {
	path, err := w.Locate(ctx, declared.Script)
	if err != nil {
		return err
	}
	script := hook.Hook{
		Script: path, Dir: cmp.Or(w.SourceDir, w.Dir), Scratch: w.Dir, Environ: environ.With(w.RunEnviron(phases[w.Action])),
		Stdout: w.Stdout, Stderr: w.Stderr, Group: &w.Scripts, Outputs: declared.Outputs,
	}
	for i, argument := range declared.Arguments {
		text := argument.Text()
		if !FitsExec(text) {
			return fmt.Errorf("argument %d is over 128 KiB or has a NUL, which no argument may; have the hook read it from a file", i+1)
		}
		script.Args = append(script.Args, text)
	}
	changes, err := script.Run(ctx)
	if err != nil {
		return err
	}
	w.Mu.Lock()
	defer w.Mu.Unlock()
	for _, variable := range changes.Unset {
		delete(w.Environ, variable)
	}
	w.MaskSecretVariables(changes.Set.With(changes.Outputs))
	return cmp.Or(w.SetVariables(changes.Set), w.takeHookOutputs(name, changes.Outputs))
}
