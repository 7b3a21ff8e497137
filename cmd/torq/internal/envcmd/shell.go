package envcmd

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/shell"
)

// shellFlags say which of this shell's variables go to an environment's runs.
type shellFlags struct {
	pass    []string
	refresh bool
}

func (f *shellFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.pass, "pass-env", nil, "also give the runs this shell's variable `NAME`")
}

func (f *shellFlags) addRefreshFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.refresh, "refresh-env", false, "replace the variables that it was launched with by this shell's")
	f.addFlags(flags)
}

// maySendShell reports whether a launch on the local server takes this shell's variables.
// Only a developer may give variables to the runs, so a member launches as on a team's server.
func maySendShell(ctx context.Context, a *cli.App) (bool, error) {
	spaces, err := a.API.Spaces(ctx)
	if err != nil || slices.ContainsFunc(spaces, func(space wire.Space) bool {
		return space.Name == a.API.Space() && (space.Role == wire.Developer || space.Role == wire.Admin)
	}) {
		return true, err
	}
	variables, _ := shell.Capture(os.Environ(), true, nil)
	if missed := shell.AccountNames(slices.Collect(maps.Keys(variables))); len(missed) > 0 {
		a.Warn("the runs do not get this shell's variables, such as " + strings.Join(missed[:min(len(missed), 5)], ", ") +
			": that needs the role developer. To send them, launch without TORQ_TOKEN or --token")
	}
	return false, nil
}

// capture returns the variables of --pass-env, those that the environment had earlier and, if whole, all the others.
func (f *shellFlags) capture(a *cli.App, whole bool, earlier []string) (wire.Shell, error) {
	for _, name := range f.pass {
		if _, set := os.LookupEnv(name); !set {
			return nil, cli.Usagef("--pass-env takes the name of a variable that this shell exports, and %q is none", name)
		}
	}
	named := slices.Clone(f.pass)
	for _, name := range earlier {
		if !whole || !shell.IsForwarded(name) {
			named = append(named, name)
		}
	}
	variables, warnings := shell.Capture(os.Environ(), whole, named)
	lost := slices.DeleteFunc(slices.Clone(earlier), func(name string) bool { _, kept := variables[name]; return kept })
	if whole {
		lost = shell.AccountNames(lost)
	}
	if len(lost) > 0 {
		warnings = append(warnings, "the environment's runs no longer get what this shell lacks: "+strings.Join(lost, ", "))
	}
	for _, warning := range warnings {
		a.Warn(warning)
	}
	return variables, nil
}

// refreshed returns the variables to replace an environment's with, or nil to keep those.
func (f *shellFlags) refreshed(ctx context.Context, a *cli.App, ref string) (wire.Shell, error) {
	if !f.refresh && len(f.pass) > 0 {
		return nil, cli.Usagef("--pass-env needs --refresh-env here")
	} else if !f.refresh {
		return nil, nil
	}
	env, err := a.API.Environment(ctx, ref)
	if err != nil {
		return nil, err
	}
	return f.capture(a, a.UsesOnDemandServer(), env.ShellVariables)
}
