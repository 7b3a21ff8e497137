package driver

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/workspace"
)

const caveat = "This is a forecast, from ansible-playbook --check. The real run starts afresh, and may do more or less than it shows.\n\n"

// forecast runs the playbook in check mode, and adds what it foresees to the plan. It returns the host keys.
//
// A playbook that is sound may fail in check mode, where a task does not find what an earlier one would have made. So
// that is an error only for a drift check, which would otherwise report no drift.
func (d *driver) forecast(ctx context.Context, plan *kind.Plan) (knownHosts string, err error) {
	command := d.command
	command.Environ = command.Environ.With(process.Environ{"ANSIBLE_FORCE_COLOR": "false", "ANSIBLE_NOCOLOR": "true"})
	var notes []string
	if command.usesVault && !d.playbook.arguments.has("--diff") {
		notes = append(notes, "Differences in files are not shown, since they may hold secrets from Ansible Vault.")
		command.Environ["ANSIBLE_DIFF_ALWAYS"] = "false"
	} else {
		command.Args = append([]string{"--diff"}, command.Args...)
	}
	command.Args = append([]string{"--check"}, command.Args...)
	d.Step("forecast")
	var output transcript
	events := d.newEvents()
	runErr := d.run(ctx, command, events, io.MultiWriter(d.Stdout, &output))
	// With no task started, the playbook cannot be read or has no host.
	if runErr != nil && (ctx.Err() != nil || len(events.hosts) == 0 || d.Action == grain.Drift && len(events.changed) == 0) {
		return "", fmt.Errorf("in check mode, %w", runErr)
	} else if runErr != nil {
		notes = append(notes, "The forecast is incomplete, since in check mode "+runErr.Error())
		d.Warn("the forecast is incomplete, since the playbook failed in check mode")
	}
	if len(events.unknown) > 0 {
		notes = append(notes, "Check mode skipped these tasks, so what they would do is unknown: "+taskNames(events.unknown))
	}
	if len(events.real) > 0 {
		notes = append(notes, "These tasks have check_mode: false and changed_when: false, and so have really run: "+taskNames(events.real))
	}
	if len(events.held) > 0 {
		notes = append(notes, "These tasks were kept in check mode in spite of their check_mode; "+
			"give changed_when: false to any that only reads: "+taskNames(events.held))
	}
	plan.Changes = changesOf("update", events.changed)
	if d.Action != grain.Drift {
		plan.Changes = append(plan.Changes, changesOf("run", events.unknown)...)
	}
	plan.Text = caveat + plan.Text + "\n" + strings.Join(append(notes, output.String()), "\n")
	return d.ssh.pins(events), nil
}

// changesOf sorts by host, since hosts report in no fixed order.
func changesOf(action string, tasks []event) (changes grain.Changes) {
	slices.SortStableFunc(tasks, func(a, b event) int { return cmp.Compare(a.Host, b.Host) })
	for _, task := range tasks {
		changes = append(changes, grain.Change{Action: action, Address: task.Host + ": " + task.Task})
	}
	return changes
}

func taskNames(tasks []event) string {
	var names []string
	for _, task := range tasks {
		if !slices.Contains(names, task.Task) {
			names = append(names, task.Task)
		}
	}
	return workspace.SomeOf(names)
}

// transcript keeps the first whole lines of a forecast. A process that the playbook left behind may still write to it.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

const maxTranscript = 4 << 20

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p[:min(len(p), maxTranscript-len(t.text))]...)
	return len(p), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.text)
	if len(text) == maxTranscript {
		// Masking would not know a secret that is cut.
		text = text[:strings.LastIndex(text, "\n")+1] + "… (the log has the rest)\n"
	}
	return strings.ToValidUTF8(text, "?")
}
