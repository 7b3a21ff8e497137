package standin

import (
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/torq-env/torq/grain/internal/process"
)

// Request is what the stand-in was called with.
type Request struct {
	Args    []string
	Dir     string
	Environ process.Environ
}

// Call is one invocation of the stand-in, which waits for the run's instructions.
type Call struct {
	Request
	// Answer is printed on the stand-in's stdout when the handler returns.
	Answer string

	instructions *gob.Encoder
	replies      *gob.Decoder
}

// As returns a call that repeats an earlier request, through this call's stand-in.
func (c *Call) As(earlier Request) *Call {
	return &Call{Request: earlier, instructions: c.instructions, replies: c.replies}
}

// Command is Terraform's subcommand, or a flag in its place.
func (c *Request) Command() string {
	if len(c.Args) == 0 {
		return ""
	}
	return c.Args[0]
}

// Program is something for the stand-in to run, in the call's folder.
type Program struct {
	Path string
	Args []string
	// Environ adds to the call's variables.
	Environ process.Environ
	// StdoutFile, if set, gets the program's stdout.
	StdoutFile string
	// Quiet keeps all output from the caller, and so from the log.
	Quiet bool
	// Guarded is for a program that changes resources. Killed and PrintedState then report how it ended.
	Guarded bool
	// StopAt, if set, is when the stand-in interrupts it, should this process be suspended or hang.
	StopAt time.Time
	// Host, if set, has the stand-in serve those providers to it.
	Host *Hosting
}

// Failure is a program's exit with a status other than 0. The stand-in reports success as one with Code 0.
type Failure struct {
	Code int
	// Stderr is the end of what it wrote there.
	Stderr string
	// State is set if a guarded program could save its state nowhere, and printed it.
	State []byte
	// HostFault is set if a hosted program should run again without its host, and says why. It has changed nothing,
	// and its errors were not shown.
	HostFault string
	shown     bool
}

// Error is in the tool's own words, from its first error on.
func (f *Failure) Error() string {
	text := "\n" + f.Stderr
	if first := strings.Index(text, "\nError: "); first >= 0 {
		text = text[first:]
	}
	if text = strings.TrimSpace(text); text == "" {
		return fmt.Sprintf("exit status %d", f.Code)
	}
	return text
}

// Run runs a program to its end. When ctx ends, the program is interrupted once and waited for.
func (c *Call) Run(ctx context.Context, program Program) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	program.Environ = c.Environ.With(program.Environ)
	err := c.instructions.Encode(instruction{Start: &program})
	if err != nil {
		return fmt.Errorf("the stand-in for Terraform died: %w", err)
	}
	var result Failure
	replied := make(chan error, 1)
	go func() { replied <- c.replies.Decode(&result) }()
	select {
	case err = <-replied:
	case <-ctx.Done():
		_ = c.instructions.Encode(instruction{Interrupt: true})
		err = <-replied
	}
	switch {
	case err != nil:
		return fmt.Errorf("the stand-in for Terraform died: %w", err)
	case result.Code != 0:
		result.shown = !program.Quiet
		return &result
	}
	return nil
}

// Output runs a program quietly and returns its stdout, by way of a file in the private folder dir.
func (c *Call) Output(ctx context.Context, dir string, program Program) ([]byte, error) {
	return Output(dir, program, func(program Program) error { return c.Run(ctx, program) })
}

// Output is [Call.Output], for a caller that runs programs its own way.
func Output(dir string, program Program, run func(Program) error) ([]byte, error) {
	file, err := os.CreateTemp(dir, "stdout-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	program.StdoutFile, program.Quiet = file.Name(), true
	if err := file.Close(); err != nil {
		return nil, err
	} else if err := run(program); err != nil {
		return nil, err
	}
	return os.ReadFile(file.Name())
}
