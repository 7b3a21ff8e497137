package accesscmd

import (
	"context"
	"fmt"
	"io"
	"slices"

	"charm.land/huh/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func UserCommand(a *cli.App) *cobra.Command {
	return cli.Group("user", "Manage the people who sign in with a password", `
  torq user create dana --role developer
  torq user list`,
		userCreateCommand(a), userListCommand(a), userSetCommand(a), userPasswordCommand(a), userRemoveCommand(a))
}

// noRole is the value of --role that takes a role away.
const noRole = "none"

type userFlags struct {
	email, role string
	groups      []string
	allSpaces   bool
}

func (f *userFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.email, "email", "", "their email `ADDRESS`")
	flags.StringSliceVar(&f.groups, "group", nil, "a `GROUP` that they are in; give all of them")
	flags.StringVar(&f.role, "role", "", "their `ROLE` in the current space: "+roleNames+", or "+noRole)
	flags.BoolVar(&f.allSpaces, "all-spaces", false, "have --role be their role in all spaces")
}

// check makes sure that the role can be granted, so that the user is not saved without it.
func (f *userFlags) check(ctx context.Context, api *client.Client) error {
	switch {
	case f.role == "" && f.allSpaces:
		return errNoRole()
	case f.role == "":
		return nil
	case !slices.Contains([]wire.Role{wire.Viewer, wire.Member, wire.Developer, wire.Admin, noRole}, wire.Role(f.role)):
		return cli.Usagef("%q is no role; use %s", f.role, roleNames)
	case f.allSpaces:
		return nil
	}
	_, err := api.Grants(ctx)
	return err
}

func (f *userFlags) grantedRole() string {
	if f.role == noRole {
		return ""
	}
	return f.role
}

func userCreateCommand(a *cli.App) *cobra.Command {
	var given userFlags
	cmd := a.Connected("create NAME", "Make a user", `
  torq user create dana --role developer --email dana@example.com --group qa
  torq user create ops --role admin --all-spaces`,
		func(ctx context.Context, args []string) error {
			if err := given.check(ctx, a.API); err != nil {
				return err
			}
			password, err := cli.NewAnswerReader().NewPassword(ctx)
			if err != nil {
				return err
			}
			request, role := wire.UserRequest{Name: args[0], Password: password, Email: given.email, Groups: given.groups}, given.grantedRole()
			if given.allSpaces {
				request.Role, role = role, ""
			}
			user, err := a.API.CreateUser(ctx, request)
			if err == nil && role != "" {
				user, err = grantInSpace(ctx, a.API, user.Name, role)
			}
			if err != nil {
				return err
			}
			return a.Show(user, func(w io.Writer) {
				fmt.Fprintf(w, "Made the user %s: %s.\n", view.Plain(user.Name), view.Roles(user.Roles))
				if len(user.Roles) == 0 {
					fmt.Fprintf(w, "`%s space grant %s --role ROLE` gives them one.\n", cli.Program(), view.Quote(user.Name))
				}
				server := a.API.URL()
				if here, foreground := a.ForegroundServer(); foreground && here.PublicURL != "" {
					server = here.PublicURL
				}
				fmt.Fprintf(w, "They sign in with `torq login %s --user %s`.\n", view.Quote(server), view.Quote(user.Name))
			})
		})
	cmd.Long = cmd.Short + ".\nIt asks for their password; without a terminal, it reads a line from stdin."
	given.addFlags(cmd.Flags())
	return cmd
}

// grantInSpace sets a user's role in the client's space, and returns the user as that leaves them.
func grantInSpace(ctx context.Context, api *client.Client, name, role string) (wire.User, error) {
	if err := api.SetGrant(ctx, wire.Grant{User: name, Role: role}); err != nil {
		return wire.User{}, err
	}
	users, err := api.Users(ctx)
	if at := slices.IndexFunc(users, func(user wire.User) bool { return user.Name == name }); at >= 0 {
		return users[at], nil
	}
	return wire.User{Name: name}, err
}

func userListCommand(a *cli.App) *cobra.Command {
	empty := fmt.Sprintf("No users. `%s user create NAME --role ROLE` makes one.", cli.Program())
	return a.Connected("list", "List the users, with their groups and roles", `
  torq user list`,
		cli.List(a, (*client.Client).Users, empty, view.Users))
}

func userSetCommand(a *cli.App) *cobra.Command {
	var given userFlags
	var cmd *cobra.Command
	cmd = a.Connected("set NAME", "Change a user's email, groups or role", `
  torq user set dana --group qa,security
  torq user set dana --group ''
  torq user set ops --role none --all-spaces`,
		func(ctx context.Context, args []string) error {
			change := wire.UserChange{Email: cli.IfGiven(cmd, "email", &given.email)}
			if cmd.Flags().Changed("group") {
				change.Groups = new(append([]string{}, given.groups...))
			}
			if given.allSpaces {
				change.Role = new(given.grantedRole())
			}
			if change == (wire.UserChange{}) && given.role == "" {
				return cli.Usagef("say what to change, with --email, --group or --role; `torq user password` sets a password")
			}
			var user wire.User
			err := given.check(ctx, a.API)
			if err == nil && change != (wire.UserChange{}) {
				user, err = a.API.ChangeUser(ctx, args[0], change)
			}
			if err == nil && given.role != "" && !given.allSpaces {
				user, err = grantInSpace(ctx, a.API, args[0], given.grantedRole())
			}
			if err != nil {
				return err
			}
			return a.Show(user, func(w io.Writer) { view.Users(w, []wire.User{user}) })
		})
	given.addFlags(cmd.Flags())
	return cmd
}

func userPasswordCommand(a *cli.App) *cobra.Command {
	cmd := a.Connected("password [NAME]", "Change your password, or as an admin set a user's", `
  torq user password
  torq user password dana`,
		func(ctx context.Context, args []string) error {
			me, err := a.API.Identity(ctx)
			if err != nil {
				return err
			}
			name, ended := cli.OptionalArg(args, 0), "Their"
			if name == "" || name == me.Name {
				name, ended, err = me.Name, "Your other", changeOwnPassword(ctx, a.API)
			} else {
				err = resetPassword(ctx, a.API, name)
			}
			if err != nil {
				return err
			}
			return a.Show(map[string]string{"changed": name}, func(w io.Writer) {
				fmt.Fprintf(w, "Changed the password of %s. %s sign-ins have ended.\n", view.Plain(name), ended)
			})
		})
	cmd.Long = cmd.Short + ".\nWithout a terminal it reads lines from stdin: your present password if it is your own, then the new one."
	return cmd
}

func changeOwnPassword(ctx context.Context, api *client.Client) (err error) {
	var change wire.PasswordChange
	answers := cli.NewAnswerReader()
	if change.OldPassword, err = answers.Ask(ctx, "Present password", huh.EchoModePassword); err != nil {
		return err
	}
	if change.NewPassword, err = answers.NewPassword(ctx); err != nil {
		return err
	}
	return api.ChangePassword(ctx, change)
}

func resetPassword(ctx context.Context, api *client.Client, name string) error {
	password, err := cli.NewAnswerReader().NewPassword(ctx)
	if err == nil {
		_, err = api.ChangeUser(ctx, name, wire.UserChange{Password: &password})
	}
	return err
}

func userRemoveCommand(a *cli.App) *cobra.Command {
	var yes bool
	cmd := a.Connected("remove NAME", "Remove a user, and revoke the tokens that they made", `
  torq user remove dana`,
		func(ctx context.Context, args []string) error {
			removal, err := a.API.UserRemoval(ctx, args[0])
			if err != nil {
				return err
			}
			view.UserRemoval(a.Stderr, cli.Program(), args[0], removal)
			if len(removal.Tokens)+len(removal.Environments) > 0 && !yes && cli.CanAsk() {
				if err := a.Confirm(ctx); err != nil {
					return err
				}
			}
			if err := a.API.RemoveUser(client.IfMatch(ctx, removal.ETag), args[0]); err != nil {
				return err
			}
			return a.ShowRemoved(args[0], "Removed %s.", view.Plain(args[0]))
		})
	cmd.Long = cmd.Short + ".\nTheir roles and sign-ins go, and their environments pass to the admins. It lists the tokens and environments first, and on a terminal asks."
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}
