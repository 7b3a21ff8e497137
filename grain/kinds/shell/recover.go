package shell

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/workspace"
)

// A shell grain's outputs are all that torq knows of what it made. This file saves them when a deploy is cut short, and
// warns when it cannot.

const (
	progressFile = "commands.json"
	cutShort     = "deploy command %d was %s before it had set %s, so teardown may miss what it was making; the end of that run's log says what that was"
)

// savedProgress is kept on disk during a deploy, in case the agent dies.
type savedProgress struct {
	Outputs map[string]grain.Output
	// Running is the number of the command under way, or 0. Name and Sets are its name and its outputs.
	Running int
	Name    string
	Sets    []string
	// Awaited are the outputs that this command and later ones have yet to set, and that a teardown may need.
	Awaited []string
}

func (c *commandRun) noteRunning(number int) error {
	command := c.activity.Commands[number-1]
	return c.saveProgress(savedProgress{Running: number, Name: command.Name, Sets: command.Outputs, Awaited: c.unsetOutputs(number)})
}

// noteEnded warns if the command was cut short, and saves its outputs. It must follow takeOutputs.
func (c *commandRun) noteEnded(ctx context.Context, number int, err error) error {
	switch lacking := c.unsetOutputs(number); {
	case len(lacking) == 0 || err == nil:
	case ctx.Err() != nil:
		c.WarnLeftBehind(cutShort, number, "stopped", workspace.SomeOf(lacking))
	case hook.Killed(err):
		c.killed = true
		c.Warn(fmt.Sprintf(cutShort, number, "killed", workspace.SomeOf(lacking)))
	}
	return c.saveProgress(savedProgress{})
}

// unsetOutputs lists the outputs that this and later deploy commands have yet to set, if a teardown may need them.
func (c *commandRun) unsetOutputs(number int) (names []string) {
	if c.Action != grain.Deploy || len(c.Spec.Destroy.Commands) == 0 {
		return nil
	}
	for _, command := range c.activity.Commands[number-1:] {
		for _, name := range command.Outputs {
			if output, set := c.Outputs[name]; (!set || output.Command != command.Name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (c *commandRun) saveProgress(progress savedProgress) error {
	if c.Action != grain.Deploy {
		return nil
	}
	progress.Outputs = c.MarkedOutputs()
	saved, err := json.Marshal(progress)
	file := filepath.Join(c.Dir, progressFile)
	if err != nil {
		return err
	} else if err := os.WriteFile(file+".new", saved, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// Recover finds the outputs that a deploy had set when its agent died.
func (shell) Recover(ctx context.Context, dir string, result *grain.Result) {
	var progress savedProgress
	if saved, err := os.ReadFile(filepath.Join(dir, progressFile)); err != nil || json.Unmarshal(saved, &progress) != nil {
		return
	}
	result.Outputs = progress.Outputs
	if len(progress.Sets) > 0 {
		left := hook.RecoverVariables(ctx, filepath.Join(dir, commandFile(progress.Running)))
		for _, name := range progress.Sets {
			if value, set := left[name]; set && workspace.CheckOutputText(name, value) == nil {
				// The run's secrets died with the agent, so any of these may hold one.
				result.Outputs = withOutput(result.Outputs, name, value, progress.Name, true)
				progress.Awaited = slices.DeleteFunc(progress.Awaited, func(awaited string) bool { return awaited == name })
			}
		}
	}
	if len(progress.Awaited) > 0 {
		result.Killed, result.Warnings = true, []string{fmt.Sprintf(cutShort, progress.Running, "killed", workspace.SomeOf(progress.Awaited))}
	}
}
