package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/hook"
)

// A shell grain's outputs are all that torq knows of what it made. This file keeps them when a deploy is cut short, and
// warns when it cannot.

const (
	progressFile = "commands.json"
	cutShort     = "deploy command %d was %s before it had set %s, so teardown may miss what it was making; the end of that run's log says what that was"
)

// shellProgress is kept on disk during a deploy, in case the agent dies.
type shellProgress struct {
	Outputs map[string]grain.Output
	// Running is the number of the command under way, or 0. Name and Sets are its name and its outputs.
	Running int
	Name    string
	Sets    []string
	// Awaited are the outputs that this command and the later ones have yet to give to the destroy commands.
	Awaited []string
}

func (s *shellRun) noteRunning(number int) error {
	command := s.activity.Commands[number-1]
	return s.saveProgress(shellProgress{Running: number, Name: command.Name, Sets: command.Outputs, Awaited: s.awaited(number)})
}

// noteEnded comes after the command's outputs were taken.
func (s *shellRun) noteEnded(ctx context.Context, number int, err error) error {
	switch lacking := s.awaited(number); {
	case len(lacking) == 0 || err == nil:
	case ctx.Err() != nil:
		s.leave(cutShort, number, "stopped", someOf(lacking))
	case hook.Killed(err):
		s.killed = true
		s.warn(fmt.Sprintf(cutShort, number, "killed", someOf(lacking)))
	}
	return s.saveProgress(shellProgress{})
}

// awaited names the outputs that a deploy's commands from this one on have yet to set. Without destroy commands none matters.
func (s *shellRun) awaited(number int) (names []string) {
	if s.Action != grain.Deploy || len(s.Spec.Destroy.Commands) == 0 {
		return nil
	}
	for _, command := range s.activity.Commands[number-1:] {
		for _, name := range command.Outputs {
			if output, set := s.outputs[name]; (!set || output.Command != command.Name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (s *shellRun) saveProgress(progress shellProgress) error {
	if s.Action != grain.Deploy {
		return nil
	}
	progress.Outputs = s.markedOutputs()
	saved, err := json.Marshal(progress)
	file := filepath.Join(s.dir, progressFile)
	return errors.Join(err, os.WriteFile(file+".new", saved, 0o600), os.Rename(file+".new", file))
}

// abandonedCommands is the result of the run in dir, whose agent died, as far as its deploy commands go.
func abandonedCommands(ctx context.Context, dir string) grain.Result {
	var progress shellProgress
	if saved, err := os.ReadFile(filepath.Join(dir, progressFile)); err == nil {
		_ = json.Unmarshal(saved, &progress)
	}
	result := grain.Result{Outcome: grain.Interrupted, Outputs: progress.Outputs}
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
		result.Killed, result.Warnings = true, []string{fmt.Sprintf(cutShort, progress.Running, "killed", someOf(progress.Awaited))}
	}
	return result
}
