package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/grain/source"
)

type startOptions struct {
	name, agent string
	duration    durationFlag
	noExpiry    bool
	stores      []string
	inputs      inputFlags
	shell       shellFlags
	following
}

func (a *app) startCommand() *cobra.Command {
	var options startOptions
	cmd := command("start FILE", "Launch an environment from a blueprint", `
  torq env start samples/blueprints/hello.yaml
  torq env start blueprints/web.yaml -n demo -i size=large -d 1d --store infra=../infra`,
		func(ctx context.Context, args []string) error {
			return explainUnreachable(a.start(ctx, args[0], options))
		})
	cmd.Long = cmd.Short + `, and follow it until it is active.

The working tree around the blueprint is used as it is now, less what git ignores. With the local
server, this shell's PATH and cloud settings go with the environment, for its teardown too.`
	flags := cmd.Flags()
	flags.StringVarP(&options.name, "name", "n", "", "the environment's `NAME` (default: the blueprint's, made unique)")
	flags.VarP(&options.duration, "duration", "d", "how long it lives, such as 90m, 2h or 1d12h (default: the blueprint's, or 2h)")
	flags.BoolVar(&options.noExpiry, "no-expiry", false, "keep it until it is ended")
	flags.StringArrayVar(&options.stores, "store", nil, "where a store that the blueprint names is, as `NAME=DIR`")
	flags.StringVar(&options.agent, "agent", "", "run every grain on the agent with this `NAME`")
	options.inputs.addFlags(flags)
	options.shell.addFlags(flags)
	options.addFollowFlags(flags)
	return cmd
}

func (a *app) start(ctx context.Context, file string, options startOptions) error {
	if options.noExpiry && options.duration.text != "" {
		return usage(errors.New("give --duration or --no-expiry, not both"))
	}
	text, parsed, diagnostics := readBlueprint(file)
	if diagnostics.HasErrors() {
		return usage(fmt.Errorf("%s cannot be launched, and nothing was created\n%s", file, diagnostics))
	} else if len(parsed.Unsupported) > 0 {
		return usage(fmt.Errorf("%s needs what torq does not run, and nothing was created\n%s", file, parsed.Unsupported))
	} else if len(diagnostics) > 0 {
		fmt.Fprintln(a.stderr, view.Plain(diagnostics.String()))
	}
	folders, err := storeFolders(options.stores)
	if err != nil {
		return usage(err)
	}
	if folders[""], err = source.Root(file); err != nil {
		return usage(err)
	}
	request := wire.LaunchRequest{
		Blueprint: strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)),
		Name:      options.name, Duration: options.duration.text, NoExpiry: options.noExpiry, Agent: options.agent,
	}
	if request.Shell, err = options.shell.capture(a, nil); err != nil {
		return err
	}
	if request.Inputs, err = options.inputs.gather(ctx, parsed); err != nil {
		return err
	}

	api, err := a.connect(ctx)
	if err != nil {
		return err
	}
	if request.Stores, err = a.uploadFolders(ctx, api, folders); err != nil {
		return err
	}
	request.File = &wire.BlueprintFile{Path: file, Content: text, Snapshot: request.Stores[""]}
	delete(request.Stores, "")
	// An interrupt must not hide whether the environment was created.
	env, err := api.Start(context.WithoutCancel(ctx), request)
	if missing := missingInputs(parsed, request.Inputs); err != nil && len(missing) > 0 {
		return fmt.Errorf("%w\nGive inputs as in -i %s=VALUE, or with --inputs-file", err, view.Word(missing[0].Name))
	} else if err != nil {
		return err
	}
	for _, warning := range env.Warnings {
		view.Warning(a.stderr, warning)
	}
	if !options.detach {
		fmt.Fprintf(a.stderr, "Launching %s from %s\n\n", view.Plain(env.Name), view.Plain(file))
	}
	return a.followWork(ctx, api, env, options.following, wire.Active)
}
