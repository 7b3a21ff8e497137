package runner

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/runner/internal/terragrunt"
	"github.com/torq-env/torq/grain/tool"
)

// discover lists the units of a grain with `modules: all`.
func (r *run) discover(ctx context.Context) (result grain.Result, err error) {
	defer r.scripts.Close()
	if err := r.prepare(ctx); err != nil {
		return result, err
	}
	listener, err := r.listen(ctx)
	if err != nil {
		return result, err
	}
	defer listener.Close()
	r.step("finding units")
	err = r.withHookIfNeeded(ctx, func() (err error) {
		result.Units, err = r.findUnits(ctx)
		return err
	})
	if err == nil {
		err = r.code.Save(ctx)
	}
	if err == nil {
		result.Outcome = grain.Succeeded
		for _, unit := range result.Units {
			r.note("found %s, which depends on %s", unit.Name, listOrNone(unit.DependsOn))
		}
	}
	return result, err
}

func (r *run) findUnits(ctx context.Context) ([]grain.FoundUnit, error) {
	folder, err := r.generateStacks(ctx, r.unit)
	if err != nil {
		return nil, err
	}
	if r.candidates == nil {
		// Only once: reading the graph gives every configuration a module.
		if r.candidates, err = terragrunt.Candidates(r.root, r.unit); err != nil {
			return nil, err
		}
	}
	if len(r.candidates) == 0 {
		return nil, fmt.Errorf("there is no unit in or below %s; correct the grain's source.path. "+
			"A unit is a folder with a terragrunt.hcl, and with a source or .tf files", r.Spec.Source.Path)
	}
	others := slices.DeleteFunc(r.answeredFolders(), func(dir string) bool { return slices.Contains(r.candidates, dir) })
	if err := folder.StubDeployed(others); err != nil {
		return nil, err
	}
	ownName := path.Base(r.Spec.Source.Path)
	if ownName == "." {
		ownName = "root"
	}
	return folder.Discover(ctx, r.candidates, ownName)
}

// enterUnit narrows the run from the grain's folder to the one unit that it is for.
func (r *run) enterUnit(ctx context.Context) (err error) {
	if stack := terragrunt.OutermostStack(r.unit, filepath.Join(r.unit, r.Spec.Unit)); stack != "" {
		err := r.withHookIfNeeded(ctx, func() error {
			_, err := r.generateStacks(ctx, stack)
			return err
		})
		if err != nil {
			return err
		}
	}
	r.Spec.Source.Path = path.Join(r.Spec.Source.Path, r.Spec.Unit)
	// The declared outputs are the whole grain's, which the server checks.
	r.Spec.Outputs = nil
	r.unit, err = r.locate(ctx, r.Spec.Source)
	return err
}

// generateStacks returns a Terragrunt for dir that cannot call Terraform.
func (r *run) generateStacks(ctx context.Context, dir string) (*terragrunt.Unit, error) {
	binary, err := r.ensure(ctx, tool.Terragrunt, versionConstraints(r.Tools.Terragrunt, r.Spec.TGVersion, nil))
	if err != nil {
		return nil, err
	}
	folder := &terragrunt.Unit{
		Root: r.root, Dir: dir, Binary: binary.Path, StandIn: "false",
		Environ: r.childEnviron, Stdout: r.stdout, Stderr: r.stderr,
	}
	r.fetcher.Store(folder)
	defer r.fetcher.Store(nil)
	err = folder.GenerateStacks(ctx)
	// Terragrunt's account of it would quote the call that torq put in the stack's file.
	if failed := r.fetchFailure.Swap(nil); failed != nil && err != nil {
		err = *failed
	}
	return folder, err
}

// withHookIfNeeded tries a step again after pre-tf-init, whose variables or sign-in it may lack.
func (r *run) withHookIfNeeded(ctx context.Context, step func() error) error {
	err := step()
	if err == nil || !r.hasHook(terraform.PreInit) || ctx.Err() != nil {
		return err
	}
	r.note("that failed, and is tried again after %s: %v", terraform.PreInit, err)
	if err := r.runHook(ctx, terraform.PreInit); err != nil {
		return err
	}
	return step()
}
