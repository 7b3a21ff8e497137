package render

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/mask"
)

// groupOutputs is the outputs of a group whose members are all done.
type groupOutputs map[string]grain.Output

func (o groupOutputs) save(ev event.Event, name string) error {
	ev.Env.State.Instance(name).FinishGroup()
	return ev.Tx.SetGroupOutputs(ev.Env.InstanceID(name), o)
}

// renderGroupOutputs renders a nested blueprint's outputs, once in each round.
func (r *renderer) renderGroupOutputs(ctx context.Context, name string) (groupOutputs, error) {
	outputs := groupOutputs{}
	if r.Graph.Instance(name).Units {
		return outputs, r.checkUnitOutputs(name)
	} else if r.isMatrix(name) {
		return outputs, nil
	}
	scope, err := r.scope(ctx, name)
	if err != nil {
		return nil, err
	}
	values, err := r.outputs(scope)
	for _, output := range scope.file.Outputs {
		value, given := values[output.Name]
		outputs[output.Name] = grain.Output{Value: value.JSON, Sensitive: value.Sensitive, Absent: !given}
	}
	return outputs, err
}

func (r *renderer) outputs(scope *blueprintScope) (map[string]grain.Value, error) {
	outputs, err := scope.file.RenderOutputs(scope.data)
	return values.MarkSecrets(values.Convert[grain.Value](outputs), r.space.Secrets), err
}

// renderResults renders what an active environment shows: its outputs and its instructions.
func (r *renderer) renderResults(ctx context.Context) SaveFunc {
	var outputs map[string]grain.Value
	top, err := r.scope(ctx, "")
	if err == nil {
		outputs, err = r.outputs(top)
	}
	if err != nil {
		return func(ev event.Event) error {
			ev.Env.State.OutputsError = r.space.Secrets.Hide(err.Error())
			return nil
		}
	}
	for _, output := range top.file.Outputs {
		// An output that reads a skipped grain is null.
		if _, ok := outputs[output.Name]; !ok {
			outputs[output.Name] = grain.Value{JSON: json.RawMessage("null")}
		}
	}
	instructions, err := top.instructions(ctx)
	if err != nil {
		// Instructions are not worth failing a launch.
		instructions = fmt.Sprintf("The instructions cannot be shown: %v", err)
	}
	return func(ev event.Event) error {
		ev.Env.State.HasOutputs = true
		if err := ev.Tx.SetOutputs(ev.Env.ID, outputs); err != nil {
			return err
		}
		return ev.Tx.SetInstructions(ev.Env.ID, r.space.Secrets.Hide(instructions))
	}
}

func (b *blueprintScope) instructions(ctx context.Context) (string, error) {
	rendered, err := b.file.RenderInstructions(b.data)
	switch {
	case err != nil:
		return "", err
	case rendered.Source.Path != "":
		pinned, err := b.pin(rendered.Source)
		if err != nil {
			return "", err
		}
		text, err := b.service.Sources.ReadFile(ctx, pinned)
		return sources.DecodeText(text), err
	case rendered.Text.Sensitive:
		return mask.Hidden, nil
	}
	return grain.Value(rendered.Text).Text(), nil
}
