package driver

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/terragrunt"
)

// answerFetch handles the calls with which torq's edits make Terragrunt report its downloads.
func (r *run) answerFetch(ctx context.Context, call *standin.Call) (err error) {
	switch own := terragrunt.UnitOf(call.Dir) == r.SourceDir; {
	case call.Command() == terragrunt.CallStackSource && len(call.Args) == 2:
		if call.Answer, err = r.stackSource(ctx, call.Args[1], call.Dir); err != nil {
			r.fetchFailure.CompareAndSwap(nil, new(err))
		}
	case call.Command() == terragrunt.CallFetching && own:
		err = r.code.BeginSource(terragrunt.Cache(r.SourceDir))
	case call.Command() == terragrunt.CallFetched && own:
		err = r.code.PackSource(ctx, terragrunt.Cache(r.SourceDir))
	}
	return err
}

// stackSource returns a local folder to use in place of a stack's remote source. dir holds the stack's file.
func (r *run) stackSource(ctx context.Context, address, dir string) (string, error) {
	fetcher := r.fetcher.Load()
	if fetcher == nil || !terragrunt.IsRemote(address, dir) {
		return address, nil
	}
	folder, fresh, err := r.code.StackSource(ctx, address, func(scratch string) (string, error) {
		return fetcher.FetchStackSource(ctx, address, scratch)
	})
	if err != nil || !fresh {
		return folder, err
	}
	if err := terragrunt.AskForStackSources(folder); err != nil {
		return "", err
	}
	return folder, terragrunt.ResolveStoredSources(folder, func(inner string) (string, error) { return r.stackSource(ctx, inner, dir) })
}

// runDownloadHooks runs the init-from-module hooks of a unit whose source is stored. Terragrunt skips them along with
// the download, but they often put files beside the unit. Their changes to the source are already stored.
func (r *run) runDownloadHooks(ctx context.Context, unit *terragrunt.Unit) error {
	cache := terragrunt.Cache(r.SourceDir)
	if err := r.code.RestoreSource(ctx, cache); err != nil {
		return err
	}
	if err := unit.RunDownloadHooks(ctx); err != nil {
		// A hook that patches the source may well refuse to do so twice.
		r.Note("the unit's init-from-module hooks failed on the stored source, which is used as it is: %v", err)
	}
	return os.RemoveAll(cache)
}

// packCode packs the modules after an init. For an approved plan, it checks that the code is still the same.
func (r *run) packCode(ctx context.Context, dir string) error {
	if err := r.code.PackModules(ctx, dir); err != nil {
		return err
	}
	if r.Action == grain.Apply && len(r.Code.Snapshots()) > 0 && r.code.Digest() != r.Code.Digest() {
		return errors.New("the remote code that the tools now ask for is not what the plan was made with, so nothing was applied. " +
			"Its address depends on something that has changed since; retry the grain, and approve its new plan")
	}
	return nil
}

// checkCodeMoved fetches the remote code, and returns kind.ErrUnchanged if it is that of the last apply.
func (r *run) checkCodeMoved(ctx context.Context) error {
	if err := r.runFrontend("init", r.frontend.Init); err != nil || r.code.Digest() != r.Code.Applied {
		return err
	}
	r.Note("the remote code has not moved, so there is nothing to do")
	return cmp.Or(r.code.Save(ctx), kind.ErrUnchanged)
}
