package provisioners

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/workspace"
)

// onAgent carries out a local-exec.
func (p *provisionRun) onAgent(ctx context.Context, step grain.Provisioner) error {
	dir, err := p.workingDir(ctx, step.WorkingDir)
	if err != nil {
		return err
	}
	for name, value := range step.Environment {
		if !workspace.FitsExec(name + "=" + value) {
			return fmt.Errorf("%s is over 128 KiB, which no environment variable may be; put the value in the command", name)
		}
	}
	p.MaskSecretVariables(step.Environment)
	var group process.Group
	defer group.Close()
	err = hook.Local{
		Command: step.Commands[0], Language: step.Language, Interpreter: step.Interpreter,
		Dir: dir, File: filepath.Join(p.Dir, fmt.Sprint("provisioner-", step.Number)),
		Environ: p.Environ.With(step.Environment).With(p.RunEnviron(p.phase)), Stdout: p.Stdout, Stderr: p.Stderr, Group: &group,
	}.Run(ctx)
	if err == nil && ctx.Err() == nil && p.Action == grain.Provision && group.Release() {
		p.Note("a process that the command started lives on; what it prints is no longer logged")
	}
	return err
}

func (p *provisionRun) workingDir(ctx context.Context, asked string) (dir string, err error) {
	switch folder := p.Spec.Provisioning.Folder; {
	case filepath.IsAbs(asked):
	case folder.Path != "":
		dir, err = p.Locate(ctx, folder)
	default:
		dir = filepath.Join(p.Dir, "work")
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, asked)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("its working-dir, %s, is not a folder; a relative one starts at %s in the repository", asked, cmp.Or(p.Spec.Provisioning.Folder.Path, "."))
	}
	return dir, nil
}
