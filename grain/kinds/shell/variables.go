package shell

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/workspace"
)

// passInputs makes each input a variable, unless env-vars or workspace-directories has taken its name.
func (c *commandRun) passInputs() error {
	for name, value := range c.inputs {
		_, isVariable := c.Spec.EnvVars[name]
		if _, isDirectory := c.Spec.Directories[name]; isVariable || isDirectory {
			continue
		}
		if err := grain.CheckVariable(name); err != nil {
			return fmt.Errorf("inputs: %w", err)
		}
		text := value.Text()
		if strings.ContainsRune(text, 0) {
			return fmt.Errorf("inputs: %s has a NUL, which no variable may", name)
		}
		c.pass(name, text)
	}
	return nil
}

func (c *commandRun) passOutputs(outputs map[string]grain.Output) {
	for name, output := range outputs {
		if shadowed := strings.Contains(name, "."); !shadowed {
			c.pass(name, grain.Value{JSON: output.Value}.Text())
		}
	}
}

// pass sets a variable for the commands to come, and exports it if it can.
func (c *commandRun) pass(name, value string) {
	if workspace.FitsExec(name+"="+value) && grain.CheckVariable(name) == nil {
		c.Environ[name] = value
		delete(c.unexported, name)
		return
	}
	c.Note("%s is reserved or over 128 KiB, so it is a shell variable and not exported", name)
	c.unexported[name] = value
	delete(c.Environ, name)
}

// takeOutputs keeps the outputs that a command set. Those of a destroy serve only its later commands.
func (c *commandRun) takeOutputs(command grain.Command, left process.Environ) (err error) {
	for _, name := range command.Outputs {
		value, set := left[name]
		if !set {
			continue
		}
		if notText := workspace.CheckOutputText("its output "+name, value); notText != nil {
			err = errors.Join(err, notText)
			continue
		}
		c.pass(name, value)
		if c.Action == grain.Deploy {
			c.Outputs = withOutput(c.Outputs, name, value, command.Name, workspace.HoldsSecret(value, command.Values))
		}
	}
	return err
}

// withOutput adds a command's output. Another command's output of the same name is kept as COMMAND.NAME.
func withOutput(outputs map[string]grain.Output, name, value, command string, sensitive bool) map[string]grain.Output {
	if outputs == nil {
		outputs = map[string]grain.Output{}
	}
	if earlier, shadowed := outputs[name]; shadowed && earlier.Command != command && earlier.Command != "" {
		outputs[earlier.Command+"."+name] = earlier
	}
	output := grain.TextOutput(value)
	output.Command, output.Sensitive = command, sensitive
	outputs[name] = output
	return outputs
}

// takeLines passes on what else a command wrote to $TORQ_ENV, as for a hook.
func (c *commandRun) takeLines(command grain.Command, left process.Environ) error {
	lines := maps.Clone(left)
	maps.DeleteFunc(lines, func(name, _ string) bool { return slices.Contains(command.Outputs, name) })
	for name := range lines {
		delete(c.unexported, name)
	}
	c.MaskSecretVariables(lines)
	return c.SetVariables(lines)
}
