package check

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/module"
	"github.com/torq-env/torq/cmd/torq/internal/worktree"
)

// spread is the name that [blueprint.Grain.RenderPartialFromInputs] gives to names that it cannot tell.
const spread = "_"

type moduleKey struct {
	dir, kind string
	tofu      bool
}

type moduleResult struct {
	*module.Module
	variables, outputs []string
	// mismatch says why the folder is not what the grain's kind needs, and unread why it cannot be checked.
	mismatch string
	unread   error
}

func (r *repository) module(at place, key moduleKey) moduleResult {
	result, done := r.modules[key]
	if done {
		return result
	}
	isUnit, isModule := r.reader.IsUnit(key.dir), r.reader.IsModule(key.dir, key.tofu)
	switch {
	case key.kind == "terragrunt" && isUnit:
		result.Module, result.unread = r.reader.Unit(r.Root, key.dir, key.tofu)
	case key.kind == "terragrunt" && isModule:
		result.mismatch = "has no terragrunt.hcl; for a plain module, use `kind: terraform`"
	case key.kind == "terragrunt":
		result.mismatch = "has no terragrunt.hcl (" + describeFolder(at, at.Path) + ")"
	case isModule:
		result.Module, result.unread = r.reader.Module(key.dir, key.tofu)
	case isUnit:
		result.mismatch = "has no .tf files; for a Terragrunt unit, use `kind: terragrunt`"
	case r.reader.IsModule(key.dir, true):
		result.mismatch = "has only .tofu files; use `kind: opentofu`"
	default:
		result.mismatch = "has no .tf files (" + describeFolder(at, at.Path) + ")"
	}
	if result.Module != nil {
		result.variables = namesOf(result.Variables, func(v module.Variable) string { return v.Name })
		result.outputs = namesOf(result.Outputs, func(o module.Output) string { return o.Name })
	}
	r.modules[key] = result
	return result
}

func (s *grainCheck) checkModule(at place, spec blueprint.Spec) {
	if kind, found := s.require(at, "the source folder"); !found {
		return
	} else if kind == worktree.File {
		s.report(!at.copied, at.Position, "the source %q is a file; name its folder", at.Path)
		return
	} else if spec.AllUnits {
		return // only Terragrunt can tell which units there are
	}
	m := at.repository.module(at, moduleKey{at.onDisk(), s.grain.Kind, spec.Engine != "terraform"})
	_, hooked := spec.Hooks["pre-tf-init"]
	switch {
	case m.mismatch != "":
		s.report(!at.copied, at.Position, "the source folder %q %s", at.Path, m.mismatch)
	case m.unread != nil:
		// The grain's tool may know syntax that torq does not.
		s.report(false, at.Position, "the module is not checked: %s", strings.TrimPrefix(m.unread.Error(), at.repository.Root+"/"))
	case m.Dir != "" && m.Dir != at.onDisk() && !at.repository.Holds(m.Dir):
		// An absolute path may well be there at launch.
		s.report(!hooked && filepath.IsLocal(at.repository.Name(m.Dir)), at.Position,
			"the unit's module, %q, is not in the repository, or git ignores it", at.repository.Name(m.Dir))
	default:
		certain := !hooked && !m.Hooks
		s.checkRequired(at, m, spec, certain)
		if !m.MayDeclareMore {
			s.checkNames(m, spec, certain)
		}
	}
}

func (s *grainCheck) checkNames(m moduleResult, spec blueprint.Spec, certain bool) {
	for _, name := range slices.Sorted(maps.Keys(spec.Inputs)) {
		if name != spread && !slices.Contains(m.variables, name) && !s.full() {
			s.report(false, s.at("inputs", name), "the input %q is not used: the module has no such variable%s", name, hint(name, m.variables))
		}
	}
	for _, name := range spec.Outputs {
		if !slices.Contains(m.outputs, name) && !s.full() {
			s.report(certain, s.at("outputs", name), "the module has no output %q%s", name, hint(name, m.outputs))
		}
	}
}

func (s *grainCheck) checkRequired(at place, m moduleResult, spec blueprint.Spec, certain bool) {
	if _, spreads := spec.Inputs[spread]; spreads || m.MayGiveMore {
		return
	}
	for _, v := range m.Variables {
		_, isInput := spec.Inputs[v.Name]
		if v.Default != nil || isInput || m.Given[v.Name] != "" || setsVariable(spec, v.Name) {
			continue
		}
		if _, inShell := s.LookupEnv("TF_VAR_" + v.Name); inShell {
			continue
		}
		_, hasFiles := s.grain.Locate("spec", "tfvars-files")
		if _, hasOptions := s.grain.Locate("spec", "command-options", "plan"); hasFiles || hasOptions || s.full() {
			return
		}
		mend := "; add it to the grain's inputs"
		if !certain {
			mend = ", unless a hook does"
		} else if file := ignoredValues(at); file != "" {
			mend += " (git ignores " + file + ", so a launch leaves that out)"
		}
		s.add(certain, finding{variable: v.Name, Diagnostic: blueprint.Diagnostic{
			Position: s.grain.Position,
			Message:  fmt.Sprintf("%s requires the variable %q, and nothing gives it%s", describe(at), v.Name, mend),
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

// ignoredValues names a file of values that Terraform reads in the working tree, but not at a launch.
func ignoredValues(at place) string {
	for _, name := range worktree.Visible(at.onDisk()) {
		if module.ValuesFile(name) && at.repository.Kind(filepath.Join(at.onDisk(), name)) == worktree.Ignored {
			return name
		}
	}
	return ""
}
