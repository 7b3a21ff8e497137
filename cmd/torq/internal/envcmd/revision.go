package envcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/bpcmd"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// sourceFlags say where a live environment's source is to come from, beyond a FILE.
type sourceFlags struct {
	latest bool
	stores []string
}

func (f *sourceFlags) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.latest, "latest", false, "move every source that follows a branch or a tag to where that is now, and fetch remote code again")
	flags.StringArrayVar(&f.stores, "store", nil, "take a store from its folder as that is now, as `NAME=DIR`")
}

func addAlreadyGoneFlag(flags *pflag.FlagSet, confirmed *bool) {
	flags.BoolVar(confirmed, "already-gone", false, "confirm that resources which other credentials do not find are really gone")
}

// sentSource is what the server has been sent for an environment's next revision.
type sentSource struct {
	env    wire.Environment
	file   *wire.BlueprintFile
	stores map[string]string
}

func sendSource(ctx context.Context, a *cli.App, api *client.Client, ref, file string, from sourceFlags) (sent sentSource, err error) {
	folders, err := bpcmd.StoreFolders(from.stores)
	if err != nil {
		return sent, cli.Usage(err)
	}
	if file != "" {
		if sent.file, _, err = readLaunchable(a, file, folders); err != nil {
			return sent, err
		}
	}
	if sent.env, err = api.Environment(ctx, ref); err != nil {
		return sent, err
	} else if from.latest && file == "" && sent.env.Commit == "" {
		view.Warning(a.Stderr, sent.env.Name+" came from a file, so --latest moves only its git sources and remote code; give the FILE to take its folder as it is now")
	}
	sent.stores, err = uploadSources(ctx, a, api, folders, sent.file)
	return sent, err
}

// revise begins an update or a rollback, asks about what that would destroy, and follows it.
func revise(ctx context.Context, a *cli.App, api *client.Client, options followFlags, begin func(remove []string) (wire.Environment, error)) error {
	env, err := begin(nil)
	if refusal := (*client.Error)(nil); errors.As(err, &refusal) && len(refusal.Removals) > 0 && cli.CanAsk() {
		view.Removals(a.Stderr, refusal.Removals)
		fmt.Fprintln(a.Stderr)
		if err := a.Confirm(ctx); err != nil {
			return err
		}
		env, err = begin(refusal.Removals)
	}
	if err != nil {
		return err
	}
	for _, warning := range env.Warnings {
		view.Warning(a.Stderr, warning)
	}
	if !options.detach {
		fmt.Fprintf(a.Stderr, "Taking %s to revision %d\n\n", view.Plain(env.Name), env.Revision)
	}
	return followWork(ctx, a, api, env, options, wire.Active)
}

// rollbackError says why a revision was rolled back, which only the history still knows.
func rollbackError(ctx context.Context, api *client.Client, env wire.Environment) error {
	text := fmt.Sprintf("revision %d failed, and was rolled back", env.Revision)
	events, _ := api.History(ctx, env.ID)
	for _, event := range slices.Backward(events) {
		if event.Revision == env.Revision && event.Kind == string(wire.GrainFailed) && event.Grain != "" {
			return fmt.Errorf("%s\n%s: %s", text, event.Grain, event.Message)
		}
	}
	return errors.New(text)
}
