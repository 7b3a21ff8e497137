package configcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func WebhookCommand(a *cli.App) *cobra.Command {
	return cli.Group("webhook", "Tell Slack, or a service of yours, what happens to environments", `
  torq webhook add chat - --format slack --event approval_needed
  torq webhook test chat`,
		webhookAddCommand(a), webhookListCommand(a), webhookRemoveCommand(a), webhookTestCommand(a),
	)
}

func webhookAddCommand(a *cli.App) *cobra.Command {
	var request wire.WebhookRequest
	cmd := a.Connected("add NAME URL", "Have the space's events posted to a URL", `
  torq webhook add ci https://ci.example.com/torq
  torq webhook add chat - --format slack --event approval_needed --event failed < slack-url.txt`,
		func(ctx context.Context, args []string) (err error) {
			if args[1] == "-" && request.Secret == "-" && !cli.CanAsk() {
				return cli.Usagef("stdin can give the URL or the secret, not both; leave out --secret to have one made")
			}
			request.Name = args[0]
			if request.URL, err = cli.ValueOrStdin(ctx, "URL", args[1]); err != nil {
				return err
			}
			if request.Secret, err = cli.ValueOrStdin(ctx, "--secret", request.Secret); err != nil {
				return err
			}
			added, err := a.API.AddWebhook(ctx, request)
			if err != nil {
				return err
			}
			return a.Show(added, func(w io.Writer) {
				a.Notef("Added the webhook %s. `%s webhook test %s` sends it a message.\n", view.Plain(added.Name), cli.Program(), view.Quote(added.Name))
				// Slack checks no signature.
				if added.Secret != "" && request.Format != "slack" {
					fmt.Fprintln(a.Stderr, "This secret signs its messages, and is not shown again:")
					fmt.Fprintln(w, added.Secret)
				}
			})
		})
	cmd.Long = cmd.Short + `. A URL of - is read from stdin, since one may be a secret.

The events are approval_needed, active, failed, expiring_soon, ended, teardown_failed and drift.`
	flags := cmd.Flags()
	flags.StringVar(&request.Format, "format", "json", "the `FORMAT` of the messages: json or slack")
	flags.StringSliceVar(&request.Events, "event", nil, "send only this `EVENT`; may be repeated (default: all)")
	flags.StringVar(&request.Secret, "secret", "", "sign with this `SECRET`; - reads it from stdin (default: one is made)")
	return cmd
}

func webhookListCommand(a *cli.App) *cobra.Command {
	empty := fmt.Sprintf("No webhooks. `%s webhook add NAME URL` adds one.", cli.Program())
	return a.Connected("list", "List the webhooks, and how their last message fared", `
  torq webhook list`,
		cli.List(a, (*client.Client).Webhooks, empty, printWebhooks))
}

func printWebhooks(w io.Writer, hooks []wire.Webhook) {
	rows := [][]string{view.Header("NAME", "HOST", "FORMAT", "EVENTS", "LAST MESSAGE")}
	for _, h := range hooks {
		events := cmp.Or(strings.Join(h.Events, ","), "all")
		rows = append(rows, []string{view.Plain(h.Name), view.Plain(h.Host), view.Plain(h.Format), view.Plain(events), lastMessage(h)})
	}
	view.Table(w, "", rows)
}

func lastMessage(hook wire.Webhook) string {
	switch {
	case hook.LastError != "":
		return "failed: " + view.Plain(hook.LastError)
	case hook.DeliveredAt != nil:
		return "delivered " + view.Duration(time.Since(*hook.DeliveredAt)) + " ago"
	}
	return "none yet"
}

func webhookRemoveCommand(a *cli.App) *cobra.Command {
	return a.Connected("remove NAME", "Remove a webhook, with the messages that wait for it", `
  torq webhook remove chat`,
		func(ctx context.Context, args []string) error {
			if err := a.API.RemoveWebhook(ctx, args[0]); err != nil {
				return err
			}
			return a.ShowRemoved(args[0], "Removed the webhook %s.", view.Plain(args[0]))
		})
}

func webhookTestCommand(a *cli.App) *cobra.Command {
	return a.Connected("test NAME", "Send a webhook a test message now", `
  torq webhook test chat`,
		func(ctx context.Context, args []string) error {
			hook, err := a.API.TestWebhook(ctx, args[0])
			if err != nil {
				return err
			} else if hook.LastError != "" {
				return errors.Join(a.Show(hook, func(io.Writer) {}), fmt.Errorf("%s did not take the message: %s", hook.Host, hook.LastError))
			}
			return a.Show(hook, func(w io.Writer) { fmt.Fprintf(w, "%s took the message.\n", view.Plain(hook.Host)) })
		})
}
