package accesscmd

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func SpaceCommand(a *cli.App) *cobra.Command {
	return cli.Group("space", "Keep teams apart, and say who may do what in each", `
  torq space create web
  torq space grant dana --role developer --space web`,
		spaceCreateCommand(a), spaceListCommand(a), spaceGetCommand(a), spaceSetCommand(a), spaceRemoveCommand(a),
		spaceGrantCommand(a), spaceRevokeCommand(a), spaceMembersCommand(a))
}

func spaceCreateCommand(a *cli.App) *cobra.Command {
	return a.Connected("create NAME", "Make a space", `
  torq space create web`,
		func(ctx context.Context, args []string) error {
			space, err := a.API.CreateSpace(ctx, wire.SpaceRequest{Name: args[0]})
			if err != nil {
				return err
			}
			return a.Show(space, func(w io.Writer) {
				fmt.Fprintf(w, "Made the space %[1]s. `%[2]s space grant USER --role ROLE --space %[1]s` lets somebody in.\n", view.Plain(space.Name), cli.Program())
			})
		})
}

func spaceListCommand(a *cli.App) *cobra.Command {
	empty := "You have no role in any space; ask an admin."
	return a.Connected("list", "List the spaces where you have a role", `
  torq space list`,
		cli.List(a, (*client.Client).Spaces, empty, func(w io.Writer, spaces []wire.Space) { view.Spaces(w, spaces, a.API.Space()) }))
}

func spaceRemoveCommand(a *cli.App) *cobra.Command {
	cmd := a.Connected("remove NAME", "Remove a space that has no live environment", `
  torq space remove web`,
		func(ctx context.Context, args []string) error {
			if err := a.API.RemoveSpace(ctx, args[0]); err != nil {
				return err
			}
			return a.ShowRemoved(args[0], "Removed the space %s.", view.Plain(args[0]))
		})
	cmd.Long = cmd.Short + ".\nAll that it holds goes with it, the logs and states of its ended environments too. The account's audit log keeps its entries."
	return cmd
}

func spaceGrantCommand(a *cli.App) *cobra.Command {
	var role string
	var isGroup bool
	cmd := a.Connected("grant NAME", "Give a user or a group a role in the space", `
  torq space grant dana --role developer
  torq space grant --group qa --role member --space web`,
		func(ctx context.Context, args []string) error {
			if role == "" {
				return errNoRole()
			}
			return setGrant(ctx, a, args[0], isGroup, role)
		})
	cmd.Flags().StringVar(&role, "role", "", "the `ROLE`: "+roleNames)
	cmd.Flags().BoolVar(&isGroup, "group", false, "NAME is a group")
	return cmd
}

func spaceRevokeCommand(a *cli.App) *cobra.Command {
	var isGroup bool
	cmd := a.Connected("revoke NAME", "Take away the role that a user or a group was given in the space", `
  torq space revoke dana
  torq space revoke --group qa --space web`,
		func(ctx context.Context, args []string) error {
			return setGrant(ctx, a, args[0], isGroup, "")
		})
	cmd.Flags().BoolVar(&isGroup, "group", false, "NAME is a group")
	return cmd
}

func setGrant(ctx context.Context, a *cli.App, name string, isGroup bool, role string) error {
	grant, who := wire.Grant{User: name, Role: role}, view.Plain(name)
	if isGroup {
		grant, who = wire.Grant{Group: name, Role: role}, "the group "+who
	}
	if err := a.API.SetGrant(ctx, grant); err != nil {
		return err
	}
	return a.Show(grant, func(w io.Writer) {
		if role == "" {
			fmt.Fprintf(w, "Took away the role that %s was given in %s.\n", who, view.SpaceName(a.API.Space()))
			return
		}
		fmt.Fprintf(w, "Gave %s the role %s in %s.\n", who, role, view.SpaceName(a.API.Space()))
	})
}

func spaceMembersCommand(a *cli.App) *cobra.Command {
	return a.Connected("members", "List the users and groups that were given a role in the space", `
  torq space members --space web`,
		func(ctx context.Context, _ []string) error {
			grants, err := a.API.Grants(ctx)
			if err != nil {
				return err
			}
			empty := fmt.Sprintf("Nobody was given a role in %s. `%s space grant NAME --role ROLE` gives one.", view.SpaceName(a.API.Space()), cli.Program())
			return cli.ShowList(a, grants, empty, view.Grants)
		})
}

func spaceGetCommand(a *cli.App) *cobra.Command {
	return a.Connected("get [NAME]", "Show a space's limits", `
  torq space get web`,
		func(ctx context.Context, args []string) error {
			name := cmp.Or(cli.OptionalArg(args, 0), a.API.Space())
			limits, err := a.API.SpaceLimits(ctx, name)
			if err != nil {
				return err
			}
			return a.Show(limits, func(w io.Writer) { view.SpaceLimits(w, name, limits) })
		})
}

func spaceSetCommand(a *cli.App) *cobra.Command {
	var longest string
	var most, mostPerOwner int
	var cmd *cobra.Command
	cmd = a.Connected("set NAME", "Limit how long a space's environments last, and how many may live", `
  torq space set web --max-duration 3d --max-environments 50 --max-per-owner 5
  torq space set web --max-duration 0   # no limit`,
		func(ctx context.Context, args []string) error {
			change := wire.SpaceLimitsChange{
				MaxDuration: cli.IfGiven(cmd, "max-duration", &longest), MaxEnvironments: cli.IfGiven(cmd, "max-environments", &most),
				MaxPerOwner: cli.IfGiven(cmd, "max-per-owner", &mostPerOwner),
			}
			if change == (wire.SpaceLimitsChange{}) {
				return cli.Usagef("give --max-duration, --max-environments or --max-per-owner")
			}
			limits, err := a.API.ChangeSpaceLimits(ctx, args[0], change)
			if err != nil {
				return err
			}
			return a.Show(limits, func(w io.Writer) { view.SpaceLimits(w, args[0], limits) })
		})
	cmd.Long = cmd.Short + ".\nThe limits hold for every later launch and extension, from a file too. No environment is ended or shortened."
	flags := cmd.Flags()
	flags.StringVar(&longest, "max-duration", "", "the longest `DURATION` from a launch, extensions included, or 0 for any")
	flags.IntVar(&most, "max-environments", 0, "at most this `NUMBER` of live environments, or 0 for any")
	flags.IntVar(&mostPerOwner, "max-per-owner", 0, "at most this `NUMBER` of them for one user or token, or 0 for any")
	return cmd
}
