package shell

import (
	"fmt"
	"strings"
	"sync"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/workspace"
)

// maxPrinted bounds what is kept of one command's stdout.
const maxPrinted = 1 << 20

// capture keeps what is written to it, until that is over maxPrinted. A process that the command left running may write
// while it is read.
type capture struct {
	mu   sync.Mutex
	text strings.Builder
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.text.Len() <= maxPrinted {
		c.text.Write(p)
	}
	return len(p), nil
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

// takePrinted keeps a command's stdout as an output, without its last line ends, as $(...) would. It keeps all or nothing,
// since a part would be a wrong value, and might end in half a secret.
func (c *commandRun) takePrinted(command grain.Command, printed *capture) error {
	if !command.KeepsPrinted {
		return nil
	}
	text := printed.String()
	if len(text) > maxPrinted {
		return fmt.Errorf("it printed over %d MiB, which is too much for a template to read; send the rest to stderr, with >&2", maxPrinted>>20)
	} else if err := workspace.CheckOutputText("what it printed", text); err != nil {
		return err
	}
	output := grain.TextOutput(strings.TrimRight(text, "\r\n"))
	output.Command, output.Printed, output.Sensitive = command.Name, true, workspace.HoldsSecret(text, command.Values)
	if c.Outputs == nil {
		c.Outputs = map[string]grain.Output{}
	}
	c.Outputs["commands."+command.Name+".output"] = output
	return nil
}
