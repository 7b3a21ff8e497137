package envcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/engine/inspections"
)

func hasVerdict(inspection wire.Inspection, verdict string) bool {
	return slices.ContainsFunc(inspection.Findings, func(finding wire.Finding) bool { return finding.Verdict == verdict })
}

// checkComplete fails if a search for drift left out a grain that can drift.
func checkComplete(inspection wire.Inspection) error {
	var names []string
	for _, finding := range inspection.Findings {
		if finding.Verdict == inspections.VerdictFailed || finding.Verdict == inspections.VerdictUnknown && finding.Reason != inspections.HasNoPlan {
			names = append(names, view.Plain(finding.Grain))
		}
	}
	if names == nil {
		return nil
	}
	return cli.Exit(cli.ExitFailed, fmt.Errorf("%s could not be checked, and may have drifted", strings.Join(names, ", ")))
}

// awaitInspection cancels nothing when it is interrupted: the plans change nothing, and end by themselves.
func awaitInspection(ctx context.Context, a *cli.App, api *client.Client, ref string, inspection wire.Inspection, timeout time.Duration) (wire.Inspection, error) {
	ctx, cancel := withTimeout(ctx, timeout)
	defer cancel()
	if !inspection.Done {
		fmt.Fprintf(a.Stderr, "Planning; `%s env logs %s` has what the tools say.\n", cli.Program(), view.Word(ref))
	}
	for !inspection.Done {
		err := retryWhileDown(ctx, a, &api, func() {}, func() error {
			next, err := api.WatchInspection(ctx, ref, inspection.Number)
			if err == nil {
				inspection = next
			}
			return err
		})
		if errors.Is(context.Cause(ctx), errTimedOut) {
			return inspection, cli.Exit(cli.ExitTimeout, fmt.Errorf("timed out after %s; `%s agent list` shows whether an agent is free", view.Span(timeout), cli.Program()))
		} else if err != nil {
			return inspection, err
		}
	}
	return inspection, nil
}

// reportInspection waits for an inspection and prints it. Drift has an exit status of its own.
func reportInspection(ctx context.Context, a *cli.App, api *client.Client, ref string, inspection wire.Inspection, options followFlags) (err error) {
	if !options.detach {
		if inspection, err = awaitInspection(ctx, a, api, ref, inspection, options.timeout.Value); err != nil {
			return err
		}
	}
	switch err := cli.Show(a, inspection, func(w io.Writer) { view.Inspection(w, inspection) }); {
	case err != nil:
		return err
	case inspection.Kind == "drift" && hasVerdict(inspection, "differs"):
		fmt.Fprintf(a.Stderr, "\n`%s env drift %s --fix` puts it back.\n", cli.Program(), view.Word(ref))
		return cmp.Or(checkComplete(inspection), cli.Exit(cli.ExitDrift, nil))
	case inspection.Kind == "drift":
		return checkComplete(inspection)
	case hasVerdict(inspection, "failed"):
		return cli.Exit(cli.ExitFailed, nil)
	}
	return nil
}
