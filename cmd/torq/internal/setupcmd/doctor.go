package setupcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/doctor"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/local"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/store"
)

// serverTimeout bounds all the questions to a server.
const serverTimeout = 20 * time.Second

func DoctorCommand(a *cli.App) *cobra.Command {
	cmd := cli.Command("doctor", "Check tools, disk, the sandbox, the server, agents and overdue environments, and say how to mend them", `
  torq doctor`,
		func(ctx context.Context, _ []string) error {
			findings := doctor.CheckTools(os.Getenv("TORQ_TOOLS_DIR"), os.Getenv("TORQ_TOOL_SOURCES"))
			if h, err := home.Find(); err == nil && a.IsLocal() {
				findings = append(findings, doctor.CheckFolder(string(h), "TORQ_HOME", true))
			}
			if binary, err := cli.OwnBinary(); err == nil {
				findings = append(findings, doctor.CheckSandbox(binary.Path))
			}
			findings = append(findings, checkServer(ctx, a)...)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			err := a.Show(findings, func(w io.Writer) { view.Findings(w, findings) })
			if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Status == doctor.Problem }) {
				return cli.Exit(cli.ExitFailed, nil)
			}
			return err
		})
	cmd.Long = cmd.Short + ".\nIt exits with 1 if it finds a problem. It changes nothing, and starts no server."
	return cmd
}

func checkServer(ctx context.Context, a *cli.App) []doctor.Finding {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	var agents []wire.Agent
	var live []wire.Environment
	err := a.ConnectIfRunning(ctx)
	if errors.Is(err, local.ErrNotRunning) {
		return checkStoppedServer(ctx)
	}
	if err == nil {
		agents, err = a.API.Agents(ctx)
	}
	if err == nil {
		live, err = a.API.Environments(ctx, wire.ListEnvironmentsParams{Brief: true})
	}
	if err != nil {
		return []doctor.Finding{doctor.Server.Found("%v", cli.ExplainUnreachable(err)).As(doctor.Problem, serverAdvice(a, err))}
	}
	server := doctor.Server.Found("%s answers", a.API.URL())
	// Only an admin may ask this.
	if status, err := a.API.Server(ctx); err == nil && status.Stopping {
		server = doctor.Server.Found("%s is stopping", a.API.URL()).As(doctor.Warning, "Start it again once its runs have finished.")
	} else if err == nil && status.Version != cli.Version() {
		server = doctor.Server.Found("%s is torq %s, and this is %s", a.API.URL(), status.Version, cli.Version()).As(doctor.Warning, "Upgrade the older one.")
	}
	return slices.Concat([]doctor.Finding{server}, doctor.CheckAgents(agents), doctor.CheckEnvironments(live, a.API.Space(), time.Now()))
}

func serverAdvice(a *cli.App, err error) string {
	var refusal *client.Error
	switch {
	// An error without a type is not from torq, so its status says nothing of the token or the space.
	case errors.As(err, &refusal) && refusal.Type == "":
	case cli.HasStatus(err, http.StatusUnauthorized):
		return "Run `torq login`, or set TORQ_TOKEN to a token of that server."
	case cli.HasStatus(err, http.StatusForbidden), cli.HasStatus(err, http.StatusNotFound):
		return "Choose a space that `torq space list` shows, with --space, or ask an admin for a role in this one."
	case errors.Is(err, cli.ErrPlainHTTP):
		return "Use the server's https URL, or allow plain HTTP with --insecure-http."
	case a.IsLocal():
		return "Read the server's log in TORQ_HOME, and restart it."
	}
	return "Check the server's URL and any --ca-cert, or use this machine's with --url local."
}

// checkStoppedServer reads the database directly, since the server is stopped.
func checkStoppedServer(ctx context.Context) []doctor.Finding {
	var live []store.LiveEnvironment
	var seal store.KeyCheck
	h, address, err := cli.FindDatabase()
	if err == nil {
		seal, err = store.ReadKeyCheck(ctx, address)
	}
	if err == nil {
		live, err = store.ReadLive(ctx, address)
	}
	if err != nil {
		return []doctor.Finding{doctor.Server.Found("the local server is not running, and its records cannot be read: %v", err).
			As(doctor.Problem, "Check TORQ_HOME and TORQ_DATABASE_URL. `torq server restore` brings back a backup.")}
	}
	stopped := doctor.Server.Found("the local server is not running; it starts, with its agent, when a command needs it")
	if err := h.CheckKey(seal); err != nil {
		stopped = doctor.Server.Found("the local server cannot start: %v", err).
			As(doctor.Problem, "Restore the key file, or correct "+home.KeyVariable+". No environment expires until then.")
	}
	return append([]doctor.Finding{stopped}, doctor.CheckUnattended(live, time.Now())...)
}

func VersionCommand(a *cli.App) *cobra.Command {
	return cli.Command("version", "Print torq's version", `
  torq version`,
		func(context.Context, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			report := map[string]string{"version": cli.Version(), "go": runtime.Version(), "platform": platform}
			return a.Show(report, func(w io.Writer) { fmt.Fprintf(w, "torq %s (%s, %s)\n", cli.Version(), runtime.Version(), platform) })
		})
}
