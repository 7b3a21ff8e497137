package terragrunt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const (
	rootVariable = "TORQ_SOURCE_ROOT"
	// stubsSuffix names the folder beside the run's tree that holds the stubs.
	stubsSuffix = "-deployed"
	// toStub leads a config_path to its stub, if it has one. It takes one line, so that errors name the right ones.
	toStub = `config_path = [for path in [%s] : try([for root in [get_env("` + rootVariable + `", "")] : [for stub in ["${root}` + stubsSuffix +
		`${trimprefix(abspath(substr(path, 0, 1) == "/" ? path : "${get_terragrunt_dir()}/${path}"), root)}"] : ` +
		`fileexists("${stub}/` + configFile + `") ? stub : path][0]][0], path)][0]`
)

// StubDeployed leads every dependency on one of these folders to an empty unit, its stub, for
// which the stand-in answers. Terragrunt would otherwise evaluate the real one, and for that fetch
// the outputs of all of its dependencies in turn, so that a chain would cost the square of its length.
// The real files stay, since a unit may read them.
func (u *Unit) StubDeployed(dirs []string) error {
	if len(dirs) == 0 {
		return nil
	}
	stacks := u.StacksDependedOn()
	for _, dir := range dirs {
		// Terragrunt finds the units of a stack in their own folders, and so does a `dependencies` block. Those of a stack that this
		// run has not generated are not there.
		if !IsUnit(dir) || IsGenerated(dir, stacks) {
			if err := errors.Join(os.RemoveAll(filepath.Join(dir, autoIncludeFile)), writeEmptyUnit(dir, "")); err != nil {
				return err
			}
		}
	}
	readsInputs := false
	err := spliceFiles(u.Root, []string{"dependency"}, func(_ []byte, body *hclsyntax.Body) []splice {
		readsInputs = readsInputs || readsDependencyInputs(body)
		return nil
	})
	if err != nil || readsInputs {
		return err
	}
	for _, dir := range dirs {
		if err := writeStub(filepath.Join(u.Root+stubsSuffix, u.inRepository(dir))); err != nil {
			return err
		}
	}
	return spliceFiles(u.Root, []string{"config_path"}, func(text []byte, body *hclsyntax.Body) (splices []splice) {
		for _, block := range blocksOf(body, "dependency") {
			if path := block.Body.Attributes["config_path"]; path != nil && !strings.Contains(spelling(text, path), rootVariable) {
				splices = append(splices, splice{path.SrcRange, fmt.Sprintf(toStub, spelling(text, path))})
			}
		}
		return splices
	})
}

// readsDependencyInputs finds dependency.NAME.inputs, which older versions take from the real unit.
func readsDependencyInputs(body *hclsyntax.Body) (reads bool) {
	_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
		if reference, ok := node.(*hclsyntax.ScopeTraversalExpr); ok {
			for i, step := range reference.Traversal[min(2, len(reference.Traversal)):] {
				reads = reads || nameOf(step) == "inputs" && nameOf(reference.Traversal[i]) == "dependency"
			}
		}
		return nil
	})
	return reads
}

func nameOf(step hcl.Traverser) string {
	switch step := step.(type) {
	case hcl.TraverseRoot:
		return step.Name
	case hcl.TraverseAttr:
		return step.Name
	}
	return ""
}

// writeStub writes an empty unit that looks initialised, which halves Terragrunt's calls for it.
func writeStub(dir string) error {
	providers := filepath.Join(dir, ".terraform", "providers")
	return errors.Join(writeEmptyUnit(dir, `terraform { include_in_copy = [".terraform"] }`+"\n"), os.MkdirAll(providers, 0o700),
		overwrite(filepath.Join(providers, "none"), nil), overwrite(filepath.Join(dir, ".terraform.lock.hcl"), nil))
}

func writeEmptyUnit(dir, config string) error {
	return errors.Join(os.MkdirAll(dir, 0o700), addModule(dir), overwrite(filepath.Join(dir, configFile), []byte(config)))
}

// addModule keeps older versions from passing over a folder as one with nothing to run.
func addModule(dir string) error {
	return overwrite(filepath.Join(dir, "torq_empty.tf"), nil)
}
