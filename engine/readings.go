package engine

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/mask"
	"github.com/torq-env/torq/store"
)

// reader notes what an environment reads of a space's parameters and credentials, so that it can
// mask them and outlive them, and learns of no others.
type reader struct {
	space
	read store.Readings
	// made has what templates have made at random, and memory lacks.
	made map[string]grain.Value
	// secrets grows as sensitive parameters are read.
	secrets *mask.Set
}

// newReader finds what the space no longer has among the earlier readings.
func newReader(in space, earlier store.Readings, secrets []json.RawMessage) *reader {
	known := earlier.With(store.Readings{Params: in.params, Credentials: in.credentials})
	in.params, in.credentials = known.Params, known.Credentials
	return &reader{space: in, read: store.Readings{}.With(store.Readings{}), secrets: newMask(secrets), made: map[string]grain.Value{}}
}

// freeze has parameters read as they did at launch.
func (r *reader) freeze(atLaunch store.Readings) { maps.Copy(r.params, atLaunch.Params) }

func (r *reader) noteParameter(name string) {
	value, exists := r.params[name]
	if _, noted := r.read.Params[name]; noted || !exists {
		return
	}
	if r.read.Params[name] = value; value.Sensitive {
		r.read.Secrets = append(r.read.Secrets, value.Text())
		r.secrets.AddJSON(value.JSON)
	}
}

// noteBlueprint notes the parameters that a blueprint names, though its templates may be rendered much later.
func (r *reader) noteBlueprint(parsed *blueprint.Blueprint) {
	for _, name := range parsed.Parameters() {
		r.noteParameter(name)
	}
}

func (r *reader) hasRead() bool { return len(r.read.Params)+len(r.read.Credentials) > 0 }

// keep stores a rendering's readings. Those that runs were given are newer, and stay.
func (r *reader) keep(ev event) error {
	if err := r.keepMemory(ev); err != nil || !r.hasRead() {
		return err
	}
	stored, err := ev.tx.Readings(ev.env.ID)
	if err != nil {
		return err
	}
	return ev.tx.SetReadings(ev.env.ID, r.read.With(stored))
}

// textValue leaves <, > and & as typed, for when the value is shown as part of a list.
func textValue(text string, sensitive bool) grain.Value {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text)
	return grain.Value{JSON: bytes.TrimSpace(quoted.Bytes()), Sensitive: sensitive}
}
