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

// A shell grain's outputs are all that torq knows of what it made. This file keeps them when a deploy is cut short, and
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
	// Awaited are the outputs that this command and the later ones have yet to give to the destroy commands.
	Awaited []string
}

func (s *commandRun) noteRunning(number int) error {
	command := s.activity.Commands[number-1]
	return s.saveProgress(savedProgress{Running: number, Name: command.Name, Sets: command.Outputs, Awaited: s.awaited(number)})
}

// noteEnded comes after the command's outputs were taken.
func (s *commandRun) noteEnded(ctx context.Context, number int, err error) error {
	switch lacking := s.awaited(number); {
	case len(lacking) == 0 || err == nil:
	case ctx.Err() != nil:
		s.WarnLeftBehind(cutShort, number, "stopped", workspace.SomeOf(lacking))
	case hook.Killed(err):
		s.killed = true
		s.Warn(fmt.Sprintf(cutShort, number, "killed", workspace.SomeOf(lacking)))
	}
	return s.saveProgress(savedProgress{})
}

// awaited names the outputs that a deploy's commands from this one on have yet to set. Without destroy commands none matters.
func (s *commandRun) awaited(number int) (names []string) {
	if s.Action != grain.Deploy || len(s.Spec.Destroy.Commands) == 0 {
		return nil
	}
	for _, command := range s.activity.Commands[number-1:] {
		for _, name := range command.Outputs {
			if output, set := s.Outputs[name]; (!set || output.Command != command.Name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (s *commandRun) saveProgress(progress savedProgress) error {
	if s.Action != grain.Deploy {
		return nil
	}
	progress.Outputs = s.MarkedOutputs()
	saved, err := json.Marshal(progress)
	file := filepath.Join(s.Dir, progressFile)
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
		left := hook.Salvage(ctx, filepath.Join(dir, commandFile(progress.Running)))
		for _, name := range progress.Sets {
			if value, set := left[name]; set && isOutputText(value) {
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
