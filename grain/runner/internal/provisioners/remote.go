package provisioners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/runner/internal/remote"
)

// onHost runs a file or remote-exec provisioner, over a connection of its own.
func (p *provisionRun) onHost(ctx context.Context, step grain.Provisioner) error {
	var files []string
	for _, at := range step.Sources {
		if _, err := p.Locate(ctx, at); err != nil {
			return err
		}
		// A link is uploaded under its own name, and not its target's.
		files = append(files, filepath.Join(p.RootOf(at.Snapshot), at.Path))
	}
	host, err := p.connect(ctx, step)
	if err != nil {
		return err
	}
	defer host.Close()
	switch {
	case step.Type == grain.UploadFile && files == nil:
		return p.uploadContent(ctx, host, step)
	case step.Type == grain.UploadFile && step.Contents:
		return host.Upload(ctx, files[0]+"/", step.Destination)
	case step.Type == grain.UploadFile:
		return host.Upload(ctx, files[0], step.Destination)
	case files == nil:
		return p.runOn(ctx, host, hook.Inline(step.Language, step.Commands))
	}
	for i, file := range files {
		script, err := os.ReadFile(file)
		if err == nil {
			err = p.runOn(ctx, host, script)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", step.Sources[i].Path, err)
		}
	}
	return nil
}

// connect has a new host key recorded before anything is sent to that host.
func (p *provisionRun) connect(ctx context.Context, step grain.Provisioner) (remote.Host, error) {
	pinned, waited := len(p.at.HostKeys), false
	host, err := remote.Dial(ctx, step.Connection, remote.Options{
		Environ: p.Environ, KnownKeys: maps.Clone(p.at.HostKeys),
		OnKey: func(address, key string) {
			p.at.HostKeys[address] = key
			p.Note("the host key of %s is pinned: %s", address, strings.TrimSpace(key))
		},
		Waiting: func(what string) {
			waited = true
			p.Note("waiting for %s", what)
			p.Progress(grain.Progress{Step: p.Mask.Hide(fmt.Sprintf("%s waits for %s", step, what)), Aside: true})
		},
	})
	if waited {
		p.Progress(grain.Progress{Step: step.String(), Aside: true})
	}
	if len(p.at.HostKeys) > pinned {
		if unrecorded := p.checkpoint(ctx); unrecorded != nil && err == nil {
			return nil, errors.Join(unrecorded, host.Close())
		}
	}
	return host, err
}

func (p *provisionRun) uploadContent(ctx context.Context, host remote.Host, step grain.Provisioner) error {
	destination := strings.ReplaceAll(step.Destination, `\`, "/")
	if strings.HasSuffix(destination, "/") {
		return errors.New("its destination is a folder, and content has no name of its own; name the file")
	}
	mode := os.FileMode(0o644)
	if p.Mask.Hide(step.Content) != step.Content {
		mode = 0o600
	}
	dir, err := os.MkdirTemp(p.Dir, "content")
	if err != nil {
		return err
	}
	file := filepath.Join(dir, path.Base(destination))
	if err := os.WriteFile(file, []byte(step.Content), mode); err != nil {
		return err
	} else if err := os.Chmod(file, mode); err != nil {
		return err
	}
	// Uploading a folder's content keeps the file from landing inside a folder that has the destination's name.
	folder, _ := path.Split(destination)
	return host.Upload(ctx, dir+"/", cmp.Or(folder, "."))
}

func (p *provisionRun) runOn(ctx context.Context, host remote.Host, script []byte) error {
	var stdout, stderr process.Tail
	if err := host.Run(ctx, script, io.MultiWriter(p.Stdout, &stdout), io.MultiWriter(p.Stderr, &stderr)); err != nil {
		return hook.Explain(err, &stdout, &stderr)
	}
	return nil
}
