package accesscmd

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// auditPageSize is the most that the server gives at once.
const auditPageSize = 500

func AuditCommand(a *cli.App) *cobra.Command {
	var params wire.ListAuditParams
	var limit int
	var allSpaces bool
	cmd := a.Connected("audit", "List who did what, newest first", `
  torq audit
  torq audit --actor dana --action approved
  torq audit --all-spaces --limit 1000 -o json`,
		func(ctx context.Context, _ []string) error {
			if limit < 1 {
				return cli.Usagef("--limit must be 1 or more")
			}
			list, entries := a.API.Audit, []wire.AuditEntry{}
			if allSpaces {
				list = a.API.AccountAudit
			}
			for more := true; more; more = params.Cursor != "" && len(entries) < limit {
				params.Limit = min(limit-len(entries), auditPageSize)
				page, err := list(ctx, params)
				if err != nil {
					return err
				}
				entries, params.Cursor = append(entries, page.Items...), page.Next
			}
			if params.Cursor != "" {
				defer a.Notef("There are older entries; add --cursor %s to go on.\n", view.Quote(params.Cursor))
			}
			return a.Show(entries, func(w io.Writer) {
				if len(entries) > 0 {
					view.Audit(w, entries, allSpaces)
				} else if allSpaces {
					fmt.Fprintln(w, "No entries.")
				} else {
					fmt.Fprintf(w, "No entries in %s. Sign-ins, users and spaces are under --all-spaces.\n", view.SpaceName(a.API.Space()))
				}
			})
		})
	flags := cmd.Flags()
	flags.StringVar(&params.Actor, "actor", "", "only what the user or token `NAME` did")
	flags.StringVar(&params.Action, "action", "", "only this `ACTION`, such as launched, approved, extended, revealed or ended")
	flags.StringVar(&params.Search, "search", "", "only entries that have all these `WORDS`, or parts of words, in any case")
	flags.IntVar(&limit, "limit", 100, "how many entries to show")
	flags.StringVar(&params.Cursor, "cursor", "", "go on from the `CURSOR` that an earlier list ended with")
	flags.BoolVar(&allSpaces, "all-spaces", false, "list those of every space, and of the account")
	return cmd
}
