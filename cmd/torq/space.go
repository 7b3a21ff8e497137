package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) spaceCommand() *cobra.Command {
	return group("space", "Keep teams apart, and say who may do what in each", `
  torq space create web
  torq space grant dana --role developer --space web`,
		a.spaceCreateCommand(), a.spaceListCommand(), a.spaceGetCommand(), a.spaceSetCommand(), a.spaceRemoveCommand(),
		a.spaceGrantCommand(), a.spaceRevokeCommand(), a.spaceMembersCommand())
}

func (a *app) spaceCreateCommand() *cobra.Command {
	return a.connected("create NAME", "Make a space", `
  torq space create web`,
		func(ctx context.Context, api *client.Client, args []string) error {
			space, err := api.CreateSpace(ctx, wire.SpaceRequest{Name: args[0]})
			if err != nil {
				return err
			}
			return show(a, space, func(w io.Writer) {
				fmt.Fprintf(w, "Made the space %[1]s. `%[2]s space grant USER --role ROLE --space %[1]s` lets somebody in.\n", view.Plain(space.Name), program())
			})
		})
}

func (a *app) spaceListCommand() *cobra.Command {
	return a.connected("list", "List the spaces where you have a role", `
  torq space list`,
		func(ctx context.Context, api *client.Client, _ []string) error {
			spaces, err := api.Spaces(ctx)
			if err != nil {
				return err
			}
			return show(a, spaces, func(w io.Writer) {
				if len(spaces) == 0 {
					fmt.Fprintln(w, "You have no role in any space; ask an admin.")
					return
				}
				view.Spaces(w, spaces, api.Space())
			})
		})
}

func (a *app) spaceRemoveCommand() *cobra.Command {
	cmd := a.connected("remove NAME", "Remove a space that has no live environment", `
  torq space remove web`,
		func(ctx context.Context, api *client.Client, args []string) error {
			if err := api.RemoveSpace(ctx, args[0]); err != nil {
				return err
			}
			return show(a, map[string]string{"removed": args[0]}, func(w io.Writer) { fmt.Fprintf(w, "Removed the space %s.\n", view.Plain(args[0])) })
		})
	cmd.Long = cmd.Short + ".\nAll that it holds goes with it, the logs and states of its ended environments too. The account's audit log keeps its entries."
	return cmd
}

func (a *app) spaceGrantCommand() *cobra.Command {
	var role string
	var isGroup bool
	cmd := a.connected("grant NAME", "Give a user or a group a role in the space", `
  torq space grant dana --role developer
  torq space grant --group qa --role member --space web`,
		func(ctx context.Context, api *client.Client, args []string) error {
			if role == "" {
				return errNoRole
			}
			return a.setGrant(ctx, api, args[0], isGroup, role)
		})
	cmd.Flags().StringVar(&role, "role", "", "the `ROLE`: "+roleNames)
	cmd.Flags().BoolVar(&isGroup, "group", false, "NAME is a group")
	return cmd
}

func (a *app) spaceRevokeCommand() *cobra.Command {
	var isGroup bool
	cmd := a.connected("revoke NAME", "Take away the role that a user or a group was given in the space", `
  torq space revoke dana
  torq space revoke --group qa --space web`,
		func(ctx context.Context, api *client.Client, args []string) error {
			return a.setGrant(ctx, api, args[0], isGroup, "")
		})
	cmd.Flags().BoolVar(&isGroup, "group", false, "NAME is a group")
	return cmd
}

func (a *app) setGrant(ctx context.Context, api *client.Client, name string, isGroup bool, role string) error {
	grant, who := wire.Grant{User: name, Role: role}, view.Plain(name)
	if isGroup {
		grant, who = wire.Grant{Group: name, Role: role}, "the group "+who
	}
	if err := api.SetGrant(ctx, grant); err != nil {
		return err
	}
	return show(a, grant, func(w io.Writer) {
		if role == "" {
			fmt.Fprintf(w, "Took away the role that %s was given in %s.\n", who, view.SpaceName(api.Space()))
			return
		}
		fmt.Fprintf(w, "Gave %s the role %s in %s.\n", who, role, view.SpaceName(api.Space()))
	})
}

func (a *app) spaceMembersCommand() *cobra.Command {
	return a.connected("members", "List the users and groups that were given a role in the space", `
  torq space members --space web`,
		func(ctx context.Context, api *client.Client, _ []string) error {
			grants, err := api.Grants(ctx)
			if err != nil {
				return err
			}
			return show(a, grants, func(w io.Writer) {
				if len(grants) == 0 {
					fmt.Fprintf(w, "Nobody was given a role in %s. `%s space grant NAME --role ROLE` gives one.\n", view.SpaceName(api.Space()), program())
					return
				}
				view.Grants(w, grants)
			})
		})
}
