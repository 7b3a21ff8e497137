package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds"
	"github.com/torq-env/torq/grain/runner/internal/process"
	"github.com/torq-env/torq/grain/runner/internal/remotecode"
	"github.com/torq-env/torq/grain/source"
)

// prepare gathers the run's variables, its sources and, for an apply, the approved plan.
func (r *run) prepare(ctx context.Context) error {
	var err error
	// Terragrunt and git report real paths, which the stand-in's calls are told apart by.
	if r.dir, err = filepath.EvalSymlinks(r.dir); err != nil {
		return err
	}
	r.code = remotecode.New(r.host, filepath.Join(r.dir, "code"), r.Code)
	r.note("run %s: %s %s", r.ID, r.Action, r.Grain)
	if r.Failure != "" {
		return errors.New(r.Failure)
	}
	if err := r.gatherEnviron(); err != nil {
		return err
	}
	if err := r.lendGitAccess(); err != nil {
		return fmt.Errorf("use-store-credentials: %w", err)
	}
	r.progress(grain.Progress{Step: "preparing"})
	if kinds.Traits(r.Spec.Kind).Has(grain.TerraformState) && (!r.Action.Provisions() || len(r.FilesOf) > 0) {
		if err := r.unpackUnit(ctx); err != nil {
			return err
		}
	}
	if err := r.unpackDirectories(ctx); err != nil {
		return err
	} else if r.Action.Provisions() {
		return r.fetchLeftFiles(ctx)
	}
	if err := r.readSettings(ctx); err != nil {
		return err
	}
	if r.Action == grain.Apply {
		return r.loadPlan(ctx)
	}
	return nil
}

func (r *run) unpackUnit(ctx context.Context) (err error) {
	if r.unit, err = r.locate(ctx, r.Spec.Source); err != nil {
		return err
	}
	r.root = r.stores[r.Spec.Source.Snapshot]
	if info, err := os.Stat(r.unit); err != nil || !info.IsDir() {
		return fmt.Errorf("the source %s is not a folder; correct the grain's source.path", r.Spec.Source.Path)
	}
	return nil
}

// unpackDirectories goes by name, so that each has the same path in every run.
func (r *run) unpackDirectories(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(r.Spec.Directories)) {
		path, err := r.locate(ctx, r.Spec.Directories[name])
		if err == nil {
			err = r.setVariables(process.Environ{name: path})
		}
		if err != nil {
			return fmt.Errorf("the workspace directory %s: %w", name, err)
		}
	}
	return nil
}

// locate returns the real path of a file or folder, unpacking its snapshot if that is not there yet.
func (r *run) locate(ctx context.Context, at grain.Source) (string, error) {
	root, unpacked := r.stores[at.Snapshot]
	if !unpacked {
		// The grain's own tree has one name in every run, so that absolute paths in its state hold still.
		root = filepath.Join(r.dir, "source")
		if len(r.stores) > 0 {
			root += fmt.Sprint("-", len(r.stores))
		}
		archive, err := r.host.Snapshot(ctx, at.Snapshot)
		if err != nil {
			return "", fmt.Errorf("fetch the source: %w", err)
		}
		defer archive.Close()
		if err := source.Unpack(archive, at.Snapshot, root); err != nil {
			return "", fmt.Errorf("unpack the source: %w", err)
		}
		r.stores[at.Snapshot] = root
	}
	path, err := filepath.EvalSymlinks(filepath.Join(root, at.Path))
	if err != nil || !filepath.IsLocal(at.Path) {
		return "", fmt.Errorf("%s is not in its repository; check the path, and that git does not ignore it", at.Path)
	}
	return path, nil
}
