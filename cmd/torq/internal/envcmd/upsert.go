package envcmd

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (o startOptions) checkUpsert() error {
	switch {
	case !o.upsert && o.yes:
		return errors.New("--yes needs --upsert: a launch destroys nothing")
	case o.upsert && o.name == "":
		return errors.New("--upsert needs the environment's name, as in -n pr-42")
	case o.upsert && (o.origin.Branch != "" || o.origin.Commit != ""):
		return errors.New("an update cannot move to another --branch or --commit; check it out, and give --upsert the blueprint's file")
	}
	return nil
}

// upsert updates the environment of the request's name, or else calls launch. When two callers race,
// the server refuses one, who tries again if the environment has changed meanwhile.
func upsert(ctx context.Context, a *cli.App, api *client.Client, request wire.LaunchRequest, options startOptions, launch func() (wire.Environment, error)) error {
	for {
		before, err := awaitTurn(ctx, a, api, request, options.timeout.Value)
		if err != nil {
			return err
		}
		var refused error
		if before.ID == "" {
			var env wire.Environment
			if env, refused = launch(); refused == nil {
				return followLaunch(ctx, a, api, env, options)
			}
			err = refused
		} else {
			err = revise(ctx, a, api, options.followFlags, func(remove []string) (env wire.Environment, _ error) {
				env, refused = api.Update(context.WithoutCancel(ctx), before.ID, wire.UpdateRequest{
					File: request.File, Stores: request.Stores, Inputs: request.Inputs, Latest: true, Yes: options.yes, Remove: remove,
				})
				if refused == nil {
					env.ExpiresAt = renew(ctx, a, api, env, options)
				}
				return env, refused
			})
		}
		// A "no" to the question about removals is not the server's refusal, and stands.
		if refused == nil || !cli.HasStatus(err, http.StatusConflict) {
			return err
		}
		if now, unknown := liveByName(ctx, api, request.Name); unknown != nil || now.ID == before.ID && now.Sequence == before.Sequence {
			return err
		}
	}
}

// liveByName returns an empty environment if the name is free.
func liveByName(ctx context.Context, api *client.Client, name string) (wire.Environment, error) {
	env, err := api.Environment(ctx, name)
	if cli.HasStatus(err, http.StatusNotFound) || err == nil && (env.Status == wire.Ended || env.Name != name) {
		return wire.Environment{}, nil
	}
	return env, err
}

// awaitTurn returns the environment once it can be updated, or an empty one once its name is free.
func awaitTurn(ctx context.Context, a *cli.App, api *client.Client, request wire.LaunchRequest, timeout time.Duration) (wire.Environment, error) {
	ctx, cancel := withTimeout(ctx, timeout)
	defer cancel()
	var told wire.EnvironmentStatus
	for {
		env, err := liveByName(ctx, api, request.Name)
		expired := env.ExpiresAt != nil && !env.ExpiresAt.After(time.Now())
		switch {
		case errors.Is(context.Cause(ctx), errTimedOut):
			return env, cli.Exit(cli.ExitTimeout, fmt.Errorf("timed out after %s of waiting for %s, and nothing was changed", view.Span(timeout), request.Name))
		case err != nil || env.ID == "":
			return env, err
		case env.Status == wire.EndFailed:
			return env, fmt.Errorf("the teardown of %s failed, so it can be neither updated nor replaced; `%s env end %s` resumes that",
				env.Name, cli.Program(), view.Word(env.Name))
		case env.Status != wire.Ending && !isLaunchOf(env, request):
			return env, fmt.Errorf("%s was launched from another blueprint (%s), so nothing was changed; end it, or choose another name", env.Name, launchedFrom(env))
		case !isBusy(env) && !expired:
			return env, nil
		case env.Status != told:
			told = env.Status
			fmt.Fprintf(a.Stderr, "Waiting for %s, which is %s\n", view.Plain(env.Name), view.Plain(string(env.Status)))
		}
		if _, err := api.Watch(ctx, env); err != nil && ctx.Err() == nil {
			return env, err
		}
	}
}

// isLaunchOf reports whether env came from the request's blueprint, and does not merely share a name.
func isLaunchOf(env wire.Environment, request wire.LaunchRequest) bool {
	return env.Blueprint == request.Blueprint && (env.Commit == "") == (request.File != nil) &&
		(request.Repository == "" || request.Repository == env.Repository)
}

func launchedFrom(env wire.Environment) string {
	if env.Commit == "" {
		return "the file of " + env.Blueprint
	}
	return env.Blueprint + " in the repository " + env.Repository
}

// renew has an environment last for --duration from now, if it would not, and returns its expiry.
// The update has begun by then, so a refusal is only a warning.
func renew(ctx context.Context, a *cli.App, api *client.Client, env wire.Environment, options startOptions) *time.Time {
	if env.ExpiresAt != nil && options.noExpiry {
		view.Warning(a.Stderr, "--no-expiry counts only at a launch, so "+env.Name+" keeps its expiry")
	}
	if env.ExpiresAt == nil || options.duration.Text == "" {
		return env.ExpiresAt
	}
	short := (options.duration.Value - time.Until(*env.ExpiresAt)).Truncate(time.Second)
	if short <= 0 {
		return env.ExpiresAt
	}
	extended, err := api.Extend(ctx, env.ID, wire.ExtendRequest{Duration: blueprint.FormatDuration(short)})
	if err != nil {
		view.Warning(a.Stderr, fmt.Sprintf("%s keeps its expiry: %v", env.Name, err))
		return env.ExpiresAt
	}
	return extended.ExpiresAt
}
