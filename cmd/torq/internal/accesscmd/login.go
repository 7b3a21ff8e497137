// Package accesscmd has the commands about who may do what: login, logout, whoami, open, user, token, space and audit.
package accesscmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"charm.land/huh/v2"
	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/profile"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func LoginCommand(a *cli.App) *cobra.Command {
	var user string
	cmd := cli.Command("login [URL]", "Sign in to a team's server, and use it from now on", `
  torq login https://torq.example.com
  torq login https://torq.example.com --user dana --space web --ca-cert ca.pem
  torq login https://torq.example.com --token -`,
		func(ctx context.Context, args []string) error {
			return cli.ExplainUnreachable(login(ctx, a, cli.OptionalArg(args, 0), user))
		})
	cmd.Long = cmd.Short + `.
It asks for a user and a password; without a terminal, give --user, and the password on stdin. With --token or
TORQ_TOKEN it saves that token instead, and --token - reads it from stdin.
A TORQ_HOME that is set has a login of its own. Afterwards, --url local or TORQ_URL=local still reaches this machine's own server.`
	cmd.Flags().StringVarP(&user, "user", "u", "", "sign in as the user `NAME`")
	return cmd
}

func login(ctx context.Context, a *cli.App, list, user string) error {
	old, _ := profile.Load() // one that is damaged is replaced
	list = cmp.Or(list, a.NamedURL(), old.URL)
	if list == "" || list == cli.LocalURL {
		return cli.Usagef("name the server, as in `torq login https://torq.example.com`; the local one needs no login")
	}
	caCert, err := a.CACert()
	if err != nil {
		return err
	}
	config, err := a.ChooseServer(ctx, list, caCert, old)
	if err != nil {
		return err
	}
	inClear := slices.ContainsFunc(profile.URLs(list), cli.IsPlainHTTP)
	if inClear {
		a.Warn("this URL is not https, so passwords and tokens cross the network in clear")
	}
	if config.Token, err = obtainToken(ctx, a, config, user); err != nil {
		return err
	}
	api, err := client.New(config)
	if err != nil {
		return err
	}
	old = old.For(config.URL)
	here := identityReport{URL: strings.Join(profile.URLs(list), ",")}
	if here.Identity, err = api.Identity(ctx); err != nil {
		return err
	}
	if here.Space, err = chooseSpace(ctx, api, a.Config().Space, old.Space); err != nil {
		return err
	}
	saved := profile.Profile{URL: here.URL, Token: config.Token, Space: here.Space, CACert: cmp.Or(caCert, old.CACert), InsecureHTTP: inClear}
	if err := saved.Save(); err != nil {
		return err
	}
	for _, variable := range [][2]string{{"TORQ_URL", here.URL}, {"TORQ_TOKEN", config.Token}, {"TORQ_SPACE", here.Space}} {
		if value := strings.TrimRight(os.Getenv(variable[0]), "/"); value != "" && value != variable[1] {
			a.Warn(variable[0] + " is set, and beats what was saved; unset it")
		}
	}
	return a.Show(here, func(w io.Writer) {
		describeCaller(w, here)
		fmt.Fprintf(w, "Commands use this server until `%s logout`; --url local reaches this machine's own.\n", cli.Program())
	})
}

func obtainToken(ctx context.Context, a *cli.App, config client.Config, user string) (token string, err error) {
	answers := cli.NewAnswerReader()
	switch token = a.Config().Token; {
	case user != "" && a.TokenFlag != "":
		return "", cli.Usagef("give --user or --token, not both")
	case user != "":
	case token == "-":
		token, err = answers.Ask(ctx, "Token", huh.EchoModePassword)
		return strings.TrimSpace(token), err
	case token != "":
		return token, nil
	case !cli.CanAsk():
		return "", cli.Usagef("give --user NAME and the password on stdin, or --token - and a token on stdin")
	}
	// Nobody should type a password only to learn that the URL was wrong.
	if err = cli.Reachable(ctx, config); err == nil && user == "" {
		user, err = answers.Ask(ctx, "User", huh.EchoModeNormal)
	}
	if err != nil {
		return "", err
	}
	password, err := answers.Ask(ctx, "Password", huh.EchoModePassword)
	if err != nil {
		return "", err
	}
	api, err := client.New(config)
	if err != nil {
		return "", err
	}
	signIn, err := api.SignIn(ctx, wire.SignInRequest{User: strings.TrimSpace(user), Password: password})
	return signIn.Token, err
}

// chooseSpace picks among the spaces where the caller has a role: the named one, the earlier one, the default, or any.
func chooseSpace(ctx context.Context, api *client.Client, named, earlier string) (string, error) {
	spaces, err := api.Spaces(ctx)
	var names []string
	for _, space := range spaces {
		names = append(names, space.Name)
	}
	if err == nil && named != "" && !slices.Contains(names, named) {
		err = fmt.Errorf("you have no role in a space %q; yours are: %s", named, cmp.Or(strings.Join(names, ", "), "none"))
	}
	for _, name := range append([]string{named, earlier, api.Space()}, names...) {
		if slices.Contains(names, name) {
			return name, err
		}
	}
	return api.Space(), err
}

func LogoutCommand(a *cli.App) *cobra.Command {
	return cli.Command("logout", "End the saved sign-in, and go back to the local server", `
  torq logout`,
		func(ctx context.Context, _ []string) error {
			saved, _ := profile.Load() // one that is damaged is only removed
			if err := profile.Remove(); err != nil {
				return err
			}
			message := "There was no saved sign-in."
			if saved.URL != "" {
				message = "Signed out of " + view.Plain(saved.URL) + "."
				if err := signOut(ctx, a, saved); cli.HasStatus(err, http.StatusConflict) {
					message += " The token works until an admin revokes it."
				} else if err != nil && !cli.HasStatus(err, http.StatusUnauthorized) {
					a.Warn("the sign-in is forgotten here, but holds on the server until it expires: " + cli.ExplainUnreachable(err).Error())
				}
			}
			return a.Show(map[string]string{"signed_out": saved.URL}, func(w io.Writer) { fmt.Fprintln(w, message) })
		})
}

func signOut(ctx context.Context, a *cli.App, saved profile.Profile) error {
	config, err := a.ChooseServer(ctx, saved.URL, "", saved)
	if err != nil {
		return err
	}
	config.Token = saved.Token
	api, err := client.New(config)
	if err != nil {
		return err
	}
	return api.SignOut(ctx)
}

// identityReport is what `login` and `whoami` print as JSON.
type identityReport struct {
	wire.Identity
	URL   string `json:"url"`
	Space string `json:"space"`
}

func WhoamiCommand(a *cli.App) *cobra.Command {
	return a.Connected("whoami", "Say who you are, on which server, and with which roles", `
  torq whoami`,
		func(ctx context.Context, _ []string) error {
			identity, err := a.API.Identity(ctx)
			if err != nil {
				return err
			}
			here := identityReport{identity, a.API.URL(), a.API.Space()}
			return a.Show(here, func(w io.Writer) { describeCaller(w, here) })
		})
}

func describeCaller(w io.Writer, here identityReport) {
	fmt.Fprintf(w, "You are %s at %s\n", view.Plain(here.Name), view.Plain(here.URL))
	view.Table(w, "  ", slices.DeleteFunc([][]string{
		{"Email", view.Plain(here.Email)},
		{"Groups", view.Plain(strings.Join(here.Groups, ", "))},
		{"Roles", view.Roles(here.Roles)},
		{"Space", view.Plain(here.Space)},
	}, func(row []string) bool { return row[1] == "" }))
}
