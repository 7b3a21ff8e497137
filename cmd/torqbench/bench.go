package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/tool/tooltest"
)

const (
	terragruntVersion = "1.0.6"
	terraformVersion  = "1.15.5"
	randomPackage     = "terraform-provider-random==3.9.0"
)

// bench is the settings, and what all benchmarks share.
type bench struct {
	torq, profile             string
	runs, peers, environments int
	sandbox                   bool

	// dir is scratch.
	dir                   string
	tools                 *tool.Cache
	terragrunt, terraform string
	// mirror is the prefix that has the provider.
	mirror string
	// environ is the whole environment of torq and of bare Terragrunt.
	environ []string
}

// prepare installs the tools and a mirror of one provider, where the tests keep theirs.
func (b *bench) prepare(ctx context.Context) error {
	var err error
	if b.torq, err = filepath.Abs(b.torq); err != nil {
		return err
	} else if b.tools, err = tool.Open(tooltest.ToolsDir(), "conda"); err != nil {
		return err
	}
	terragrunt, terragruntErr := b.tools.Ensure(ctx, tool.Request{Name: tool.Terragrunt, Constraints: []string{terragruntVersion}})
	terraform, terraformErr := b.tools.Ensure(ctx, tool.Request{Name: tool.Terraform, Constraints: []string{terraformVersion}})
	b.terragrunt, b.terraform = terragrunt.Path, terraform.Path
	b.environ = []string{
		"PATH=/usr/bin:/bin", "HOME=" + b.dir, "CHECKPOINT_DISABLE=1", "AWS_EC2_METADATA_DISABLED=true",
		"TORQ_TOOLS_DIR=" + b.tools.Dir(), "TORQ_TOOL_SOURCES=path",
	}
	if setting := os.Getenv("TORQ_PROVIDER_HOST"); setting != "" {
		b.environ = append(b.environ, "TORQ_PROVIDER_HOST="+setting)
	}
	return errors.Join(terragruntErr, terraformErr, b.useMirror(randomPackage))
}

// install returns a prefix with a package from conda-forge.
func install(pkg string, flags ...string) (string, error) {
	return tooltest.Conda(strings.Replace(pkg, "==", "-", 1), append(flags, pkg)...)
}

// useMirror has Terraform take providers from one package, and from nowhere else.
func (b *bench) useMirror(pkg string) error {
	prefix, err := install(pkg, "--no-deps")
	if err != nil {
		return err
	}
	dir, err := b.newFolder(map[string]string{
		"mirror.tfrc": fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", filepath.Join(prefix, "plugins")),
	})
	b.mirror, b.environ = prefix, append(slices.Clip(b.environ), "TF_CLI_CONFIG_FILE="+filepath.Join(dir, "mirror.tfrc"))
	return err
}

// newFolder returns a fresh one with these files.
func (b *bench) newFolder(files map[string]string) (string, error) {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return "", err
	}
	return dir, writeFiles(dir, files)
}

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		} else if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = dir, slices.Clone(b.environ)
	return cmd
}

// cost is what one piece of work took.
type cost struct{ wall, cpu time.Duration }

// timed counts the CPU of a command's children too.
func timed(cmd *exec.Cmd) (cost, error) {
	start := time.Now()
	output, err := cmd.CombinedOutput()
	if err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, output)
	}
	return cost{time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}, nil
}
