package runner

import (
	"context"
	"fmt"
	"strings"

	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/runner/internal/standin"
	bare "github.com/torq-env/torq/grain/runner/internal/terraform"
	"github.com/torq-env/torq/grain/runner/internal/terragrunt"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
	"github.com/torq-env/torq/grain/tool"
)

// kind drives the tool that a grain names, which must call the stand-in in Terraform's place. The run wraps
// it with hooks, the gate, state handling and the timeout. docs/architecture.md says how to add one.
type kind interface {
	// Init is needed only to have something happen between init and plan.
	Init(ctx context.Context) error
	// Plan has the stand-in called with init, unless Init has, and then with plan -out=file.
	Plan(ctx context.Context, file string, destroy bool) error
	// Apply has the stand-in called with apply and file. After a gate, no Plan comes before it.
	Apply(ctx context.Context, file string, destroy bool) error
	// AppliesAtOnce is asked after the plan. It is true if the kind runs no hook of its own before the apply.
	AppliesAtOnce() bool
	// Locate returns the folder of the unit that a call is for, and sets the call's variables right.
	Locate(call *standin.Call) (string, error)
	// Copy returns the folder that the module's source was copied to, or "" if it runs in place.
	Copy(workingDir string) string
}

// newKind returns the grain's kind, and chooses its tools.
func (r *run) newKind(ctx context.Context) (kind, error) {
	switch r.Spec.Kind {
	case terraform.Terragrunt.Name():
		return r.newTerragrunt(ctx)
	case terraform.Terraform.Name(), terraform.OpenTofu.Name():
		return r.newModule(ctx)
	}
	return nil, fmt.Errorf("this agent does not know the kind %q; upgrade it", r.Spec.Kind)
}

func (r *run) newModule(ctx context.Context) (*bare.Module, error) {
	root := tfconfig.Read(tfconfig.Disk{}, r.unit, r.Spec.Engine)
	if len(root.Files) == 0 {
		return nil, fmt.Errorf("%s has no .tf files; correct the grain's source.path, or its kind", r.Spec.Source.Path)
	}
	driver := &bare.Module{Dir: r.unit, StandIn: r.standIn, Environ: r.childEnviron, Stdout: r.stdout, Stderr: r.stderr}
	return driver, r.chooseTerraform(ctx, root.RequiredVersions)
}

func (r *run) newTerragrunt(ctx context.Context) (kind, error) {
	if strings.ContainsAny(r.root, `[\`) {
		return nil, fmt.Errorf("a [ or \\ in %s would be read as a pattern by Terragrunt; choose a TORQ_HOME without one", r.root)
	}
	if !tgconfig.IsUnit(tfconfig.Disk{}, r.unit) {
		return nil, fmt.Errorf("%s has no terragrunt.hcl; correct the grain's source.path, or its kind", r.Spec.Source.Path)
	}
	needs := terragrunt.ReadNeeds(r.root, r.unit)
	binary, err := r.ensure(ctx, tool.Terragrunt, versionConstraints(r.keptVersion(r.Tools.Terragrunt, needs.Terragrunt), r.Spec.TGVersion, needs.Terragrunt))
	if err != nil {
		return nil, err
	}
	r.tools.Terragrunt = binary.Version
	if err := r.chooseTerraform(ctx, append(needs.Terraform, tfconfig.Read(tfconfig.Disk{}, needs.Module, r.Spec.Engine).RequiredVersions...)); err != nil {
		return nil, err
	}
	unit := &terragrunt.Unit{
		Root: r.root, Dir: r.unit, Binary: binary.Path, StandIn: r.standIn, Hooked: r.hasHook(terraform.PostPlan) || r.hasHook(terraform.PreDestroy),
		Destroys: r.plansRemoval(), Environ: r.childEnviron, Stdout: r.stdout, Stderr: r.stderr,
	}
	return unit, nil
}

// prepareTerragrunt follows pre-tf-init, which may write or change a unit's files.
func (r *run) prepareTerragrunt(ctx context.Context) error {
	unit, ok := r.kind.(*terragrunt.Unit)
	if !ok {
		return nil
	}
	// This is asked before torq adds such hooks of its own.
	skipsHooks := r.Code.Source.Snapshot != "" && unit.MayHookDownload()
	if err := unit.Prepare(r.answeredFolders()); err != nil {
		return fmt.Errorf("prepare the unit: %w", err)
	}
	r.stacks = unit.Stacks
	if skipsHooks {
		if err := r.runDownloadHooks(ctx, unit); err != nil {
			return err
		}
	}
	return r.code.RestoreSource(ctx, terragrunt.Cache(r.unit))
}
