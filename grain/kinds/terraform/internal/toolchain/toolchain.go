// Package toolchain chooses a run's Terraform, OpenTofu and Terragrunt, and puts them on its PATH. It keeps the
// recorded version of each, unless an update rules that out.
package toolchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/internal/worktree"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/terragrunt"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/workspace"
)

type Toolchain struct {
	*workspace.Workspace
	Engine tool.Tool
	// Versions are the versions chosen so far.
	Versions grain.Tools
	// StandIn is the link that stands in for Terraform, once the run answers it.
	StandIn string
	// hasBinary is true if Engine is the grain's own `binary`.
	hasBinary bool
}

// ChooseTerraform picks the engine's version: the recorded one, or the best that the blueprint and
// the module both allow.
func (t *Toolchain) ChooseTerraform(ctx context.Context, required []string) error {
	if t.hasBinary {
		return nil // if the module requires another version, the binary says so itself
	}
	constraints := VersionConstraints(t.KeptVersion(t.Tools.Terraform, required), t.Spec.TFVersion, required)
	if t.Engine.Path != "" {
		// A constraint that torq cannot read is Terraform's to explain.
		if fits, err := tool.Satisfies(t.Engine.Version, constraints...); fits || err != nil {
			return nil //nolint:nilerr // see above
		}
	}
	chosen, err := t.Ensure(ctx, tool.Name(t.Spec.Engine), constraints)
	if err != nil && len(required) > 0 && t.Tools.Terraform == "" {
		return fmt.Errorf("the module requires %s %s: %w", t.Spec.Engine, strings.Join(required, ", "), err)
	} else if err != nil {
		return err
	}
	t.Engine, t.Versions.Terraform = chosen, chosen.Version
	return nil
}

// VersionConstraints pins the recorded version, or else joins what the blueprint asks for and the source requires.
func VersionConstraints(recorded, asked string, required []string) []string {
	switch {
	case recorded != "":
		return []string{recorded}
	case asked != "":
		return append([]string{asked}, required...)
	}
	return required
}

// Ensure finds or installs a tool, and puts it on the PATH of the run's children.
func (t *Toolchain) Ensure(ctx context.Context, name tool.Name, constraints []string) (tool.Tool, error) {
	asked, recorded := t.Spec.TFVersion, t.Tools.Terraform
	if name == tool.Terragrunt {
		asked, recorded = t.Spec.TGVersion, t.Tools.Terragrunt
	}
	chosen, err := t.Tool(ctx, tool.Request{Name: name, Constraints: slices.Compact(constraints), PreferTested: asked == ""}, recorded)
	if err != nil {
		return chosen, err
	}
	return chosen, t.putOnPath(chosen)
}

// guard is the script that is on PATH as the pinned Terraform. In a unit's own hook, where $TG_TF_PATH
// is set, it passes an apply to the stand-in, so that no apply gets past a gate.
const guard = `#!/bin/sh
case "${TG_TF_PATH:+$1}" in apply | destroy) exec "$TG_TF_PATH" "$@" ;; esac
exec "${0%/*}/pinned/${0##*/}" "$@"
`

func (t *Toolchain) putOnPath(chosen tool.Tool) error {
	name := filepath.Base(chosen.Path)
	onPath, link := filepath.Join(t.toolsDir(), name), filepath.Join(t.toolsDir(), "pinned", name)
	if chosen.Name == tool.Terragrunt {
		link = onPath
	}
	if err := worktree.Link(chosen.Path, link); err != nil || link == onPath {
		return err
	}
	return os.WriteFile(onPath, []byte(guard), 0o700)
}

func (t *Toolchain) toolsDir() string { return filepath.Join(t.Dir, "bin") }

func (t *Toolchain) UsesTofu() bool { return t.Spec.Engine == terraform.OpenTofu.Name() }

// VersionAnswer is what the chosen binary would print, without the cost of starting it.
func (t *Toolchain) VersionAnswer(asJSON bool) string {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	switch {
	case asJSON:
		return fmt.Sprintf(`{"terraform_version":%q,"platform":%q,"provider_selections":{}}`+"\n", t.Engine.Version, platform)
	case t.UsesTofu():
		return fmt.Sprintf("OpenTofu v%s\non %s\n", t.Engine.Version, platform)
	default:
		return fmt.Sprintf("Terraform v%s\non %s\n", t.Engine.Version, platform)
	}
}

// MayBeUpdate reports whether the source may have changed since the tools were recorded. The recorded versions are then
// kept only if the source still allows them.
func (t *Toolchain) MayBeUpdate() bool { return t.Action == grain.Deploy || t.Action == grain.Preview }

// KeptVersion is the recorded version of a tool, or "" if the source now rules that out.
func (t *Toolchain) KeptVersion(recorded string, required []string) string {
	if recorded != "" && t.MayBeUpdate() {
		if fits, err := tool.Satisfies(recorded, required...); !fits && err == nil {
			return ""
		}
	}
	return recorded
}

// ChildEnviron is for every child of the run. A script that says `terraform` gets the pinned one.
func (t *Toolchain) ChildEnviron() process.Environ {
	path := t.toolsDir()
	if t.Environ["PATH"] != "" {
		path += string(filepath.ListSeparator) + t.Environ["PATH"]
	}
	return t.Environ.With(process.Environ{"PATH": path, "TF_IN_AUTOMATION": "1", "TF_INPUT": "0", terragrunt.StandInVariable: t.StandIn})
}

// IsAtLeast compares the chosen tool with a version of Terraform, or one of OpenTofu.
func (t *Toolchain) IsAtLeast(terraform, tofu string) bool {
	if t.UsesTofu() {
		terraform = tofu
	}
	core, _, _ := strings.Cut(t.Engine.Version, "-")
	fits, _ := tool.Satisfies(core, ">= "+terraform)
	return fits
}

// Program is the real Terraform with these arguments.
func (t *Toolchain) Program(args ...string) standin.Program {
	return standin.Program{Path: t.Engine.Path, Args: args, Environ: process.Environ{"TF_INPUT": "0"}}
}
