package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/blueprint"
)

// durationFlag takes a duration in any of torq's forms.
type durationFlag struct {
	text  string
	value time.Duration
}

func (d *durationFlag) String() string { return d.text }

func (d *durationFlag) Type() string { return "DURATION" }

func (d *durationFlag) Set(text string) (err error) {
	d.text = text
	d.value, err = blueprint.ParseDuration(text)
	return err
}

// ifGiven returns a flag's value, or nil if it was left out.
func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}

// readFile refuses a file past the limit without reading it whole. Its errors leave the name to the caller.
func readFile(name string, limit int64) ([]byte, error) {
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
