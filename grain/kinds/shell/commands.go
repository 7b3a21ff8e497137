package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/workspace"
)

// commandRun is a run of a shell grain: the commands of one activity, in one working folder.
type commandRun struct {
	*workspace.Workspace
	activity grain.Activity
	inputs   map[string]grain.Value
	phase    string
	folder   string
	// killed is true if a deploy command died by a signal before it had set its outputs.
	killed bool
	// unexported are the inputs and outputs that cannot be environment variables.
	unexported map[string]string
}

// ready does all that can fail before a command has run. The commands get a working folder in dir, and the outputs given.
func (s *commandRun) ready(ctx context.Context, dir string, outputs map[string]grain.Output) error {
	s.unexported, s.folder = map[string]string{}, filepath.Join(dir, "work")
	if err := s.passInputs(); err != nil {
		return err
	}
	s.passOutputs(outputs)
	if err := os.MkdirAll(s.folder, 0o700); err != nil {
		return err
	}
	return s.addFiles(ctx)
}

func (s *commandRun) addFiles(ctx context.Context) error {
	folder := hook.Folder{Dir: s.folder}
	for _, command := range s.activity.Commands {
		folder.Commands = append(folder.Commands, command.Script)
	}
	for _, file := range s.Spec.Files {
		path, err := s.Locate(ctx, file.Source)
		if err == nil {
			err = folder.Add(path, file.Name)
		}
		if err != nil {
			return fmt.Errorf("the file %s: %w", file.Name, err)
		}
	}
	// Last on the PATH, a script can be called by its name and yet hides no program.
	if len(s.Spec.Files) > 0 && s.Environ["PATH"] != "" {
		s.Environ["PATH"] += string(filepath.ListSeparator) + s.folder
	}
	return nil
}

func (s *commandRun) runCommands(ctx context.Context) error {
	for i, command := range s.activity.Commands {
		label := fmt.Sprintf("%s command %d (%s)", s.Action, i+1, s.title(command))
		s.Step(label)
		err := s.runCommand(ctx, i+1, command)
		switch {
		case err == nil:
		case s.activity.ContinueOnError && ctx.Err() == nil:
			s.Warn(workspace.Shorten(s.Mask.Hide(fmt.Sprintf("%s failed: %v", label, err))))
		default:
			return fmt.Errorf("%s failed: %w", label, err)
		}
	}
	// A command that is told to stop may well exit with 0.
	return context.Cause(ctx)
}

func (s *commandRun) runCommand(ctx context.Context, number int, command grain.Command) error {
	variables := maps.Clone(s.unexported)
	for i, value := range command.Values {
		variables[fmt.Sprint("torq_value_", i+1)] = value.Text()
	}
	if err := s.noteRunning(number); err != nil {
		return err
	}
	left, err := hook.Command{
		Script: command.Script, Variables: variables, Outputs: command.Outputs,
		Dir: s.folder, File: commandFile(number), Environ: s.Environ.With(s.RunEnviron(s.phase)),
		Stdout: s.Stdout, Stderr: s.Stderr, Group: &s.Scripts,
	}.Run(ctx)

	// What a failed command made needs destroying too.
	keepErr := errors.Join(s.takeOutputs(command, left), s.takeLines(command, left), s.noteEnded(ctx, number, err))
	unset := slices.DeleteFunc(slices.Clone(command.Outputs), func(name string) bool {
		_, set := left[name]
		return set
	})
	if err == nil && len(unset) > 0 {
		err = fmt.Errorf("it did not set its output %s; set a shell variable of that name, outside any subshell, "+
			"pipeline or script that is not sourced, or append NAME=value to $TORQ_ENV", strings.Join(unset, ", "))
	}
	return errors.Join(err, keepErr)
}

func commandFile(number int) string { return fmt.Sprint("command-", number) }

// valueReference is where a script reads a value, with the quotes that take it out of single ones.
var valueReference = regexp.MustCompile(`'"\$\{torq_value_\d+\}"\$?'|\$\{torq_value_\d+\}`)

// title is a command's name, or else how it begins.
func (s *commandRun) title(command grain.Command) string {
	const width = 60
	if command.Name != "" {
		return command.Name
	}
	line, _, more := strings.Cut(strings.TrimSpace(s.Mask.Hide(command.Script)), "\n")
	start := []rune(valueReference.ReplaceAllString(line, "…"))
	if more || len(start) > width {
		return string(start[:min(len(start), width)]) + " …"
	}
	return string(start)
}
