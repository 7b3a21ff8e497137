package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/api/wire"
)

// Agents writes a row for each agent.
func Agents(w io.Writer, agents []wire.Agent, now time.Time) {
	rows := [][]string{Header("NAME", "STATUS", "PROCESSES", "RUNS", "QUEUED", "LABELS", "VERSION")}
	for _, agent := range agents {
		status, runs, labels := agent.Status, fmt.Sprintf("%d of %d", agent.Runs, agent.MaxRuns), strings.Join(agent.FixedLabels, ", ")
		switch {
		case agent.Processes > 0:
		case agent.SeenAt == nil:
			status, runs = status+" (never seen)", "-"
		default:
			status, runs = fmt.Sprintf("%s (seen %s ago)", status, Duration(now.Sub(*agent.SeenAt))), "-"
		}
		if agent.Processes > 0 && !slices.Equal(agent.Labels, agent.FixedLabels) {
			labels += " (online: " + cmp.Or(strings.Join(agent.Labels, ", "), "none") + ")"
		}
		name := Plain(agent.Name)
		if agent.BuiltIn {
			name += faint.Render(" (built in)")
		}
		rows = append(rows, []string{
			name, Plain(status), strconv.Itoa(agent.Processes), runs, strconv.Itoa(agent.Queued),
			Plain(cmp.Or(labels, "-")), Plain(cmp.Or(firstLine(agent.Version), "-")),
		})
	}
	Table(w, "", rows)
	for _, agent := range agents {
		if agent.Unconfined != "" {
			Warning(w, agent.Name+" does not confine its runs: "+agent.Unconfined)
		}
	}
}
