package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/tool"
)

// chooseTerraform picks the engine's version: the recorded one, or the best that the blueprint and
// the module both allow.
func (r *run) chooseTerraform(ctx context.Context, required []string) error {
	constraints := versionConstraints(r.keptVersion(r.Tools.Terraform, required), r.Spec.TFVersion, required)
	if r.terraform.Path != "" {
		// A constraint that torq cannot read is Terraform's to explain.
		if fits, err := tool.Satisfies(r.terraform.Version, constraints...); fits || err != nil {
			return nil //nolint:nilerr // see above
		}
	}
	chosen, err := r.ensure(ctx, tool.Name(r.Spec.Engine), constraints)
	if err != nil && len(required) > 0 && r.Tools.Terraform == "" {
		return fmt.Errorf("the module requires %s %s: %w", r.Spec.Engine, strings.Join(required, ", "), err)
	} else if err != nil {
		return err
	}
	r.terraform, r.tools.Terraform = chosen, chosen.Version
	return nil
}

func versionConstraints(recorded, asked string, required []string) []string {
	switch {
	case recorded != "":
		return []string{recorded}
	case asked != "":
		return append([]string{asked}, required...)
	}
	return required
}

// ensure finds or installs a tool, and puts it on the PATH of the run's children.
func (r *run) ensure(ctx context.Context, name tool.Name, constraints []string) (tool.Tool, error) {
	asked, recorded := r.Spec.TFVersion, r.Tools.Terraform
	if name == tool.Terragrunt {
		asked, recorded = r.Spec.TGVersion, r.Tools.Terragrunt
	}
	chosen, err := r.findTool(ctx, tool.Request{
		Name: name, Constraints: slices.Compact(constraints), PreferTested: asked == "", Environ: r.environ.List(),
		Progress: func(progress tool.Progress) { r.progress(grain.Progress{Step: progress.String(), Aside: true}) },
	})
	if err != nil {
		return chosen, installFailure{err}
	}
	r.note("using %s %s", name, chosen.Version)
	if chosen.Version != recorded && !slices.Contains(tool.Tested(name), chosen.Version) {
		r.warnOnce(fmt.Sprintf("torq is not tested with %s %s, only with %s", name, chosen.Version, strings.Join(tool.Tested(name), ", ")))
	}
	return chosen, r.putOnPath(chosen)
}

// warned holds the grain that gave each warning in each environment.
var warned = struct {
	sync.Mutex
	by map[[2]string]string
}{by: map[[2]string]string{}}

// warnOnce keeps quiet if another grain or unit of the environment has said the same on this agent.
func (r *run) warnOnce(text string) {
	if r.isFirstToWarn(warning{r.EnvID, r.Grain, text}) {
		r.warn(text)
	}
}

type warning struct{ EnvID, Grain, Text string }

func (w warning) isFirst() bool {
	const remembered = 1000
	key := [2]string{w.EnvID, w.Text}
	warned.Lock()
	defer warned.Unlock()
	if len(warned.by) > remembered {
		clear(warned.by)
	}
	warned.by[key] = cmp.Or(warned.by[key], w.Grain)
	return warned.by[key] == w.Grain
}

// guard is the script that is on PATH as the pinned Terraform. In a unit's own hook, where $TG_TF_PATH
// is set, it passes an apply to the stand-in, so that no apply gets past a gate.
const guard = `#!/bin/sh
case "${TG_TF_PATH:+$1}" in apply | destroy) exec "$TG_TF_PATH" "$@" ;; esac
exec "${0%/*}/pinned/${0##*/}" "$@"
`

func (r *run) putOnPath(chosen tool.Tool) error {
	name := filepath.Base(chosen.Path)
	onPath, link := filepath.Join(r.toolsDir(), name), filepath.Join(r.toolsDir(), "pinned", name)
	if chosen.Name == tool.Terragrunt {
		link = onPath
	}
	err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.RemoveAll(link), os.Symlink(chosen.Path, link))
	if err != nil || link == onPath {
		return err
	}
	return os.WriteFile(onPath, []byte(guard), 0o700)
}

func (r *run) toolsDir() string { return filepath.Join(r.dir, "bin") }

func (r *run) usesTofu() bool { return r.Spec.Engine == terraform.OpenTofu.Name() }

// versionAnswer is what the chosen binary would print, without the cost of starting it.
func (r *run) versionAnswer(asJSON bool) string {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	switch {
	case asJSON:
		return fmt.Sprintf(`{"terraform_version":%q,"platform":%q,"provider_selections":{}}`+"\n", r.terraform.Version, platform)
	case r.usesTofu():
		return fmt.Sprintf("OpenTofu v%s\non %s\n", r.terraform.Version, platform)
	default:
		return fmt.Sprintf("Terraform v%s\non %s\n", r.terraform.Version, platform)
	}
}

// mayBeUpdate is true where the recorded tools may stem from an older source. They then hold only
// as far as the run's own source allows.
func (r *run) mayBeUpdate() bool { return r.Action == grain.Deploy || r.Action == grain.Preview }

// keptVersion is the recorded version of a tool, or "" if the source now rules that out.
func (r *run) keptVersion(recorded string, required []string) string {
	if recorded != "" && r.mayBeUpdate() {
		if fits, err := tool.Satisfies(recorded, required...); !fits && err == nil {
			return ""
		}
	}
	return recorded
}
