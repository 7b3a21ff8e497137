package check

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/worktree"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

// spread is the key that a partial rendering gives to inputs or env-vars whose names are not known yet.
const spread = "_"

type moduleKey struct{ dir, kind, engine string }

type moduleResult struct {
	tgconfig.Unit
	// mismatch says why the folder does not suit the grain's kind, and err why it cannot be read.
	mismatch, err error
}

func (r *repository) module(at place, key moduleKey) moduleResult {
	result, done := r.modules[key]
	if done {
		return result
	}
	k, folder := kinds.Find(key.kind), kind.Folder{Path: key.dir, Engine: key.engine}
	for _, name := range worktree.Visible(at.onDisk()) {
		if r.Holds(filepath.Join(at.onDisk(), name)) {
			folder.Names = append(folder.Names, name)
		}
	}
	result.mismatch = k.Check(folder)
	if module, isModule := k.(terraform.Kind); isModule && result.mismatch == nil {
		result.Unit, result.err = module.Read(r.reader, key.dir, key.engine)
	}
	r.modules[key] = result
	return result
}

func (s *grainCheck) checkModule(at place, spec blueprint.Spec) {
	if what, found := s.require(at, "the source folder"); !found {
		return
	} else if what == worktree.File {
		s.report(!at.detached, at.Position, "the source %q is a file; name its folder", at.Path)
		return
	} else if spec.AllUnits {
		return // only Terragrunt can tell which units there are
	}
	// An engine that is not known yet may be OpenTofu, which reads more files.
	key := moduleKey{path.Clean(at.Path), s.grain.Kind, tfconfig.OpenTofu}
	if spec.Engine == tfconfig.Terraform {
		key.engine = spec.Engine
	}
	m := at.repository.module(at, key)
	_, hooked := spec.Hooks[terraform.PreInit]
	switch {
	case m.mismatch != nil:
		s.report(!at.detached, at.Position, "the source folder %q %v", at.Path, m.mismatch)
	case !kinds.Traits(key.kind).Has(grain.TerraformState):
	case m.err != nil:
		// The grain's tool may know syntax that torq does not.
		s.report(false, at.Position, "the module is not checked: %s", strings.TrimPrefix(m.err.Error(), at.repository.Root+"/"))
	case m.Dir != "" && m.Dir != key.dir && !at.repository.Holds(at.repository.Path(m.Dir)):
		// An absolute path may well be there at launch.
		s.report(!hooked && filepath.IsLocal(m.Dir), at.Position,
			"the unit's module, %q, is not in the repository, or git ignores it", m.Dir)
	default:
		certain := !hooked && !m.HasHooks
		s.checkRequired(at, m, spec, certain)
		if !m.MayDeclareMore {
			s.checkNames(m, spec, certain)
		}
	}
}

func (s *grainCheck) checkNames(m moduleResult, spec blueprint.Spec, certain bool) {
	for _, name := range slices.Sorted(maps.Keys(spec.Inputs)) {
		if name != spread && !slices.Contains(m.VariableNames, name) && !s.full() {
			s.report(false, s.at("inputs", name), "the input %q is not used: the module has no such variable%s", name, hint(name, m.VariableNames))
		}
	}
	for _, name := range spec.Outputs {
		if !slices.Contains(m.OutputNames, name) && !s.full() {
			s.report(certain, s.at("outputs", name), "the module has no output %q%s", name, hint(name, m.OutputNames))
		}
	}
}

func (s *grainCheck) checkRequired(at place, m moduleResult, spec blueprint.Spec, certain bool) {
	_, spreads := spec.Inputs[spread]
	_, hasFiles := s.grain.Locate("spec", "tfvars-files")
	_, hasOptions := s.grain.Locate("spec", "command-options", "plan")
	if spreads || hasFiles || hasOptions || m.MaySetMore || s.full() {
		return
	}
	for _, name := range m.VariableNames {
		_, isInput := spec.Inputs[name]
		_, inShell := s.LookupEnv("TF_VAR_" + name)
		if m.Variables[name].Default != nil || isInput || inShell || m.SetBy[name] != "" || setsVariable(spec, name) {
			continue
		}
		advice := "; add it to the grain's inputs"
		if !certain {
			advice = ", unless a hook does"
		} else if file := ignoredVarFile(at); file != "" {
			advice += " (git ignores " + file + ", so a launch leaves that out)"
		}
		s.add(certain, finding{variable: name, Diagnostic: blueprint.Diagnostic{
			Position: s.grain.Position,
			Message:  fmt.Sprintf("%s requires the variable %q, and nothing gives it%s", describe(at), name, advice),
		}})
	}
}

func describe(at place) string {
	if at.Path == "." {
		return "the module"
	}
	return at.Path
}

// setsVariable reports whether a grain's env-vars may give a module's variable.
func setsVariable(spec blueprint.Spec, name string) bool {
	_, named := spec.EnvVars["TF_VAR_"+name]
	_, unknown := spec.EnvVars[spread]
	return named || unknown
}

// ignoredVarFile names a tfvars file that Terraform would read here, but that git ignores and so a launch lacks.
func ignoredVarFile(at place) string {
	for _, name := range worktree.Visible(at.onDisk()) {
		if tfconfig.IsAutoVarFile(name) && at.repository.Kind(filepath.Join(at.onDisk(), name)) == worktree.Ignored {
			return name
		}
	}
	return ""
}
