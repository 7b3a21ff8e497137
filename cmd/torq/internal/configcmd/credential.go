package configcmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func CredentialCommand(a *cli.App) *cobra.Command {
	cmd := cli.Group("credential", "Keep the credentials that grains name in authentication", `
  torq credential set sandbox --type aws role-arn=arn:aws:iam::123456789012:role/torq
  torq credential list`,
		credentialSetCommand(a), credentialListCommand(a), credentialRemoveCommand(a),
	)
	cmd.Aliases = []string{"credentials"}
	return cmd
}

func credentialSetCommand(a *cli.App) *cobra.Command {
	var request wire.CredentialRequest
	cmd := a.Connected("set NAME FIELD=VALUE...", "Add a credential, or replace the whole of one", `
  torq credential set datadog DD_API_KEY=-
  torq credential set sandbox --type aws role-arn=arn:aws:iam::123456789012:role/torq region=eu-west-1
  torq credential set legacy --type aws access-key-id=AKIAIOSFODNN7EXAMPLE secret-access-key=-
  torq credential set analytics --type gcp project=analytics-dev key=- < key.json
  kubectl config view --flatten --minify | torq credential set staging --type kubernetes kubeconfig=-`,
		func(ctx context.Context, args []string) (err error) {
			if request.Values, err = credentialValues(ctx, args[1:]); err != nil {
				return err
			}
			credential, err := a.API.SetCredential(ctx, args[0], request)
			if err != nil {
				return err
			}
			return a.Show(credential, func(w io.Writer) {
				fmt.Fprintf(w, "Set the credential %s. A grain with `authentication: [%s]` gets:\n  %s\n",
					view.Quote(credential.Name), view.Plain(credential.Name), view.Plain(strings.Join(credential.Variables, " ")))
			})
		})
	cmd.Long = `Add a credential, or replace the whole of one. Each type has its fields:

  generic     any environment variables
  aws         role-arn, or access-key-id and secret-access-key [session-token]; [region]
  azure       tenant-id, client-id, client-secret, subscription-id
  gcp         key (the text of a key file); [project]
  kubernetes  kubeconfig (the text of the file) [context], or server and token [ca-cert] [namespace]

A VALUE of - is asked for, or read from stdin. Where several are piped in, each is a line.`
	cmd.Flags().StringVar(&request.Type, "type", "generic", "its `TYPE`: generic, aws, azure, gcp or kubernetes")
	cmd.Flags().StringVar(&request.Description, "description", "", "`TEXT` that says what it is for")
	return cmd
}

func credentialValues(ctx context.Context, pairs []string) (map[string]string, error) {
	values := map[string]string{}
	var piped []string
	for i, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		// The text is not echoed, since it may be a secret that lost its name.
		if _, twice := values[name]; !ok || name == "" {
			return nil, cli.Usagef("field number %d is not FIELD=VALUE; write FIELD=- to give the value on stdin", i+1)
		} else if twice {
			return nil, cli.Usagef("the field %q is given twice", name)
		}
		var err error
		if value == "-" && !cli.CanAsk() {
			piped = append(piped, name)
		} else if value, err = cli.ValueOrStdin(ctx, name, value); err != nil {
			return nil, err
		}
		values[name] = value
	}
	if len(piped) == 0 {
		return values, nil
	}
	text, err := cli.ValueOrStdin(ctx, piped[0], "-")
	values[piped[0]] = text
	if err != nil || len(piped) == 1 {
		return values, err
	}
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) != len(piped) {
		return nil, cli.Usagef("stdin must have one line for each of %s", strings.Join(piped, ", "))
	}
	for i, name := range piped {
		values[name] = lines[i]
	}
	return values, nil
}

func credentialListCommand(a *cli.App) *cobra.Command {
	empty := fmt.Sprintf("No credentials. `%s credential set --help` shows how to add one.", cli.Program())
	return a.Connected("list", "List the space's credentials, without their values", `
  torq credential list`,
		cli.List(a, (*client.Client).Credentials, empty, printCredentials))
}

func printCredentials(w io.Writer, credentials []wire.Credential) {
	rows := [][]string{view.Header("NAME", "TYPE", "VARIABLES", "DESCRIPTION")}
	for _, c := range credentials {
		rows = append(rows, []string{view.Plain(c.Name), c.Type, cli.OneLine(strings.Join(c.Variables, " ")), cli.OneLine(c.Description)})
	}
	view.Table(w, "", rows)
}

func credentialRemoveCommand(a *cli.App) *cobra.Command {
	return a.Connected("remove NAME", "Remove a credential", `
  torq credential remove sandbox`,
		func(ctx context.Context, args []string) error {
			if err := a.API.RemoveCredential(ctx, args[0]); err != nil {
				return err
			}
			return a.ShowRemoved(args[0], "Removed the credential %s. Environments that use it keep its last values; to stop them, revoke it where it was issued.", view.Quote(args[0]))
		})
}
