package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/mask"
)

// conclusion is the outputs of a group whose members are all done.
type conclusion map[string]grain.Output

func (c conclusion) store(ev event, name string) error {
	ev.env.State.Instance(name).Conclude()
	return ev.tx.SetConcluded(ev.env.InstanceID(name), c)
}

// conclude renders a nested blueprint's outputs, once in each round.
func (r *renderer) conclude(ctx context.Context, name string) (conclusion, error) {
	outputs := conclusion{}
	if r.graph.Instance(name).Units {
		return outputs, r.checkUnitOutputs(name)
	} else if r.isMatrix(name) {
		return outputs, nil
	}
	at, err := r.level(ctx, name)
	if err != nil {
		return nil, err
	}
	values, err := r.outputs(at)
	for _, output := range at.file.Outputs {
		value, given := values[output.Name]
		outputs[output.Name] = grain.Output{Value: value.JSON, Sensitive: value.Sensitive, Absent: !given}
	}
	return outputs, err
}

func (r *renderer) outputs(at *level) (map[string]grain.Value, error) {
	outputs, err := at.file.RenderOutputs(at.scope)
	return markSecrets(convertValues[grain.Value](outputs), r.secrets), err
}

// renderResults renders what an active environment shows: its outputs and its instructions.
func (r *renderer) renderResults(ctx context.Context) saveFunc {
	var outputs map[string]grain.Value
	top, err := r.level(ctx, "")
	if err == nil {
		outputs, err = r.outputs(top)
	}
	if err != nil {
		return func(ev event) error {
			ev.env.State.OutputsError = r.secrets.Hide(err.Error())
			return nil
		}
	}
	for _, output := range top.file.Outputs {
		// It reads a skipped grain.
		if _, ok := outputs[output.Name]; !ok {
			outputs[output.Name] = grain.Value{JSON: json.RawMessage("null")}
		}
	}
	instructions, err := top.instructions(ctx)
	if err != nil {
		// They only decorate, and so fail nothing.
		instructions = fmt.Sprintf("The instructions cannot be shown: %v", err)
	}
	return func(ev event) error {
		ev.env.State.HasOutputs = true
		return errors.Join(ev.tx.SetOutputs(ev.env.ID, outputs), ev.tx.SetInstructions(ev.env.ID, r.secrets.Hide(instructions)))
	}
}

func (l *level) instructions(ctx context.Context) (string, error) {
	rendered, err := l.file.RenderInstructions(l.scope)
	switch {
	case err != nil:
		return "", err
	case rendered.Source.Path != "":
		return l.readText(ctx, rendered.Source)
	case rendered.Text.Sensitive:
		return mask.Hidden, nil
	}
	return grain.Value(rendered.Text).Text(), nil
}

func (l *level) readText(ctx context.Context, at blueprint.Source) (string, error) {
	pinned, err := l.pin(at)
	if err != nil {
		return "", err
	}
	text, err := l.engine.readFile(ctx, pinned)
	return validText(text), err
}
