package remote

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/masterzen/winrm"
)

// execute runs a command line in a shell of its own, whose deletion ends all that the command started.
func (h *winrmHost) execute(ctx context.Context, line string, feed func(io.Writer) error, stdout, stderr io.Writer) error {
	shell, err := h.openShell(ctx)
	if err != nil {
		return err
	}
	defer h.tidy(ctx, func(ctx context.Context) { _, _ = h.post(ctx, winrm.NewDeleteShellRequest(h.url, shell, h.parameters)) })
	r, err := h.post(ctx, winrm.NewExecuteCommandRequest(h.url, shell, line, nil, h.parameters))
	if err != nil {
		return err
	}
	c := winrmCommand{host: h, shell: shell}
	if c.id, err = winrm.ParseExecuteCommandResponse(r.text); err != nil {
		return err
	}
	defer h.tidy(ctx, func(ctx context.Context) {
		_, _ = h.post(ctx, winrm.NewSignalRequest(h.url, shell, c.id, h.parameters))
	})

	if err := feed(commandInput{ctx, c}); err != nil {
		// At the end of its input the command clears up. If it has failed already, it knows why.
		h.tidy(ctx, func(tidying context.Context) {
			_ = c.send(tidying, nil, true)
			outcome := c.follow(tidying, stdout, stderr)
			if refusal, exit := new(fault), new(exitError); errors.As(err, &refusal) && errors.As(outcome, &exit) {
				err = outcome
			}
		})
		return err
	}
	// A command that has ended takes no input, and follow tells how it ended.
	if err, refusal := c.send(ctx, nil, true), new(fault); err != nil && !errors.As(err, &refusal) {
		return err
	}
	return c.follow(ctx, stdout, stderr)
}

// tidy does something that a cancel must not prevent.
func (h *winrmHost) tidy(ctx context.Context, do func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), h.pace.tidy)
	defer cancel()
	do(ctx)
}

type winrmCommand struct {
	host      *winrmHost
	shell, id string
}

func (c winrmCommand) send(ctx context.Context, input []byte, last bool) error {
	_, err := c.host.post(ctx, winrm.NewSendInputRequest(c.host.url, c.shell, c.id, input, last, c.host.parameters))
	return err
}

func (c winrmCommand) follow(ctx context.Context, stdout, stderr io.Writer) error {
	for {
		r, err := c.host.post(ctx, winrm.NewGetOutputRequest(c.host.url, c.shell, c.id, "stdout stderr", c.host.parameters))
		if r.Fault != nil && strings.HasSuffix(r.Fault.Code, "TimedOut") {
			continue
		} else if err != nil {
			return err
		}
		for _, stream := range r.Streams {
			to := stdout
			if stream.Name == "stderr" {
				to = stderr
			}
			if _, err := io.Copy(to, base64.NewDecoder(base64.StdEncoding, strings.NewReader(stream.Content))); err != nil {
				return err
			}
		}
		if strings.HasSuffix(r.Command.State, "/Done") {
			var code int
			if _, err := fmt.Sscan(r.Command.ExitCode, &code); err != nil {
				return fmt.Errorf("%w: the host gave no exit status", errLost)
			}
			return exitStatus(code)
		}
	}
}

// commandInput sends each write as one message.
type commandInput struct {
	ctx     context.Context
	command winrmCommand
}

func (in commandInput) Write(p []byte) (int, error) {
	if err := in.command.send(in.ctx, p, false); err != nil {
		return 0, err
	}
	return len(p), nil
}
