package envcmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/bpcmd"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/grain/source"
)

type startOptions struct {
	// blueprint is a file or a name in the catalog, as it was typed.
	blueprint   string
	name, agent string
	duration    cli.DurationFlag
	noExpiry    bool
	wait        bool
	upsert, yes bool
	stores      []string
	origin      wire.GetBlueprintParams
	inputs      inputFlags
	shell       shellFlags
	followFlags
}

func startCommand(a *cli.App) *cobra.Command {
	var options startOptions
	cmd := cli.Command("start BLUEPRINT", "Launch an environment from a blueprint file, or by its name in the catalog", `
  torq env start blueprints/hello.yaml
  torq env start blueprints/web.yaml -n demo -i size=large -d 1d --store infra=../infra
  torq env start web --branch next
  torq env start blueprints/web.yaml -n pr-42 --upsert -d 3d`,
		func(ctx context.Context, args []string) error {
			options.blueprint = args[0]
			return cli.ExplainUnreachable(start(ctx, a, options))
		})
	cmd.Long = cmd.Short + `, and follow it until it is active.

The working tree around a file is used as it is now, less what git ignores. With the local
server, this shell's variables go with the environment, for its teardown too.`
	flags := cmd.Flags()
	flags.StringVarP(&options.name, "name", "n", "", "the environment's `NAME` (default: the blueprint's, made unique)")
	flags.VarP(&options.duration, "duration", "d", "how long it lives, such as 90m, 2h or 1d12h (default: the blueprint's, or 2h)")
	flags.BoolVar(&options.noExpiry, "no-expiry", false, "keep it until it is ended")
	flags.StringArrayVar(&options.stores, "store", nil, "where a store that the blueprint names is, as `NAME=DIR`")
	flags.StringVar(&options.agent, "agent", "", "run every grain on the agent with this `NAME`")
	flags.BoolVarP(&options.wait, "wait", "w", false, "follow it until it is active, as is the default")
	flags.BoolVar(&options.upsert, "upsert", false, "if an environment has this name, wait until it is at rest and update it")
	flags.BoolVarP(&options.yes, "yes", "y", false, "with --upsert, destroy the grains that are no longer wanted, without asking")
	bpcmd.AddOriginFlags(flags, &options.origin)
	options.inputs.addFlags(flags)
	options.shell.addFlags(flags)
	options.addFollowFlags(flags)
	return cmd
}

func start(ctx context.Context, a *cli.App, options startOptions) error {
	if err := options.checkUpsert(); err != nil {
		return cli.Usage(err)
	}
	if options.noExpiry && options.duration.Text != "" {
		return cli.Usage(errors.New("give --duration or --no-expiry, not both"))
	}
	if options.wait && options.detach {
		return cli.Usage(errors.New("give --wait or --detach, not both"))
	}
	folders, err := bpcmd.StoreFolders(options.stores)
	if err != nil {
		return cli.Usage(err)
	}
	request := wire.LaunchRequest{
		Blueprint: options.blueprint, Repository: options.origin.Repository, Branch: options.origin.Branch, Commit: options.origin.Commit,
		Name: options.name, Duration: options.duration.Text, NoExpiry: options.noExpiry, Agent: options.agent,
	}
	// A file's mistakes are found before any server is started.
	connect := sync.OnceValues(func() (*client.Client, error) { return a.Connect(ctx) })
	var questions *blueprint.Blueprint
	if options.origin == (wire.GetBlueprintParams{}) && isFile(options.blueprint) {
		request.Blueprint = strings.TrimSuffix(filepath.Base(options.blueprint), filepath.Ext(options.blueprint))
		request.File, questions, err = readLaunchable(a, options.blueprint, folders)
	} else {
		questions, err = requiredInputs(ctx, connect, options.blueprint, options.origin)
	}
	if err != nil {
		return err
	}
	// A team's server has cloud settings of its own.
	cloud := a.UsesOnDemandServer()
	if cloud && request.File == nil {
		api, _ := connect() // requiredInputs has connected
		if cloud, err = sendsCloudSettings(ctx, a, api); err != nil {
			return err
		}
	}
	if request.Shell, err = options.shell.capture(a, cloud, nil); err != nil {
		return err
	}
	// An environment that is updated keeps its answers, so an upsert asks only once it comes to launch.
	asked := questions
	if options.upsert {
		asked = &blueprint.Blueprint{}
	}
	if request.Inputs, err = options.inputs.gather(ctx, asked); err != nil {
		return err
	}

	api, err := connect()
	if err != nil {
		return err
	}
	if request.Stores, err = uploadSources(ctx, a, api, folders, request.File); err != nil {
		return err
	}
	if options.upsert {
		return upsert(ctx, a, api, request, options, func() (wire.Environment, error) {
			if cli.CanAsk() {
				if err := askMissing(ctx, questions, request.Inputs); err != nil {
					return wire.Environment{}, err
				}
			}
			return launch(ctx, api, request, questions)
		})
	}
	env, err := launch(ctx, api, request, questions)
	if err != nil {
		return err
	}
	return followLaunch(ctx, a, api, env, options)
}

func launch(ctx context.Context, api *client.Client, request wire.LaunchRequest, questions *blueprint.Blueprint) (wire.Environment, error) {
	// An interrupt must not hide whether the environment was created.
	env, err := api.Start(context.WithoutCancel(ctx), request)
	if missing := missingInputs(questions, request.Inputs); cli.ExitStatus(err) == cli.ExitUsage && len(missing) > 0 {
		err = fmt.Errorf("%w\nGive inputs as in -i %s=VALUE, or with --inputs-file", err, view.Word(missing[0].Name))
	}
	return env, err
}

func followLaunch(ctx context.Context, a *cli.App, api *client.Client, env wire.Environment, options startOptions) error {
	for _, warning := range env.Warnings {
		view.Warning(a.Stderr, warning)
	}
	if !options.detach {
		fmt.Fprintf(a.Stderr, "Launching %s from %s\n\n", view.Plain(env.Name), view.Plain(options.blueprint))
	}
	return followWork(ctx, a, api, env, options.followFlags, wire.Active)
}

// isFile tells a path, even a mistyped one, from a name in the catalog.
func isFile(name string) bool {
	info, err := os.Stat(name)
	extension := strings.ToLower(filepath.Ext(name))
	return err == nil && !info.IsDir() || strings.ContainsRune(name, filepath.Separator) || extension == ".yaml" || extension == ".yml"
}

// readLaunchable reads a blueprint file that is to be run, and puts its repository among the folders to send.
func readLaunchable(a *cli.App, file string, folders map[string]string) (_ *wire.BlueprintFile, _ *blueprint.Blueprint, err error) {
	text, parsed, diagnostics := bpcmd.Read(file)
	if diagnostics.HasErrors() {
		return nil, nil, cli.Usage(fmt.Errorf("%s cannot be launched, and nothing was created\n%s", file, diagnostics))
	} else if len(parsed.Unsupported) > 0 {
		return nil, nil, cli.Usage(fmt.Errorf("%s needs what torq does not run, and nothing was created\n%s", file, parsed.Unsupported))
	} else if len(diagnostics) > 0 {
		fmt.Fprintln(a.Stderr, view.Plain(diagnostics.String()))
	}
	folders[""], err = source.Root(file)
	return &wire.BlueprintFile{Path: file, Content: text}, parsed, cli.Usage(err)
}

// requiredInputs looks a blueprint up in the catalog, and returns it with only its required inputs.
func requiredInputs(ctx context.Context, connect func() (*client.Client, error), name string, origin wire.GetBlueprintParams) (*blueprint.Blueprint, error) {
	api, err := connect()
	if err != nil {
		return nil, err
	}
	found, err := bpcmd.Find(ctx, api, name, origin)
	required := &blueprint.Blueprint{}
	for _, in := range found.Inputs {
		if in.Type == string(blueprint.InputAgent) {
			in.Type = string(blueprint.InputString) // what the space offers is among its allowed values
		}
		if in.Required && found.Valid {
			required.Inputs = append(required.Inputs, blueprint.Input{
				Name: in.Name, Description: in.Description, Type: blueprint.InputType(in.Type), Style: blueprint.InputStyle(in.Style),
				AllowedValues: in.AllowedValues, Pattern: in.Pattern, Sensitive: in.Sensitive,
			})
		}
	}
	return required, err
}
