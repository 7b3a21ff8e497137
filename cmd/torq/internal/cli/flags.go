package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/blueprint"
)

// DurationFlag takes a duration in any of torq's forms.
type DurationFlag struct {
	Text  string
	Value time.Duration
}

func (d *DurationFlag) String() string { return d.Text }

func (d *DurationFlag) Type() string { return "DURATION" }

// Set implements pflag.Value, with String and Type.
func (d *DurationFlag) Set(text string) (err error) {
	d.Text = text
	d.Value, err = blueprint.ParseDuration(text)
	return err
}

// IfGiven returns a flag's value, or nil if it was left out.
func IfGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}

// ReadFile refuses a file past the limit without reading it whole. Its errors leave the name to the caller.
func ReadFile(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return text, nil
}

// MaxRequest is the limit on a request, which the inputs must fit into.
const MaxRequest = 16 << 20

// StatusNames are the statuses of an environment.
var StatusNames = []string{"launching", "awaiting_approval", "active", "updating", "failed", "ending", "end_failed", "ended"}
