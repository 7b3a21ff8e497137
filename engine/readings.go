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

// spaceReader notes what an environment reads of a space's parameters and credentials, so that it can
// mask them and outlive them, and learns of no others.
type spaceReader struct {
	spaceContents
	read store.Readings
	// newRandom has what templates have made at random, and memory lacks.
	newRandom map[string]grain.Value
	// secrets grows as sensitive parameters are read.
	secrets *mask.Set
}

// newSpaceReader finds what the space no longer has among the earlier readings.
func newSpaceReader(contents spaceContents, earlier store.Readings, secrets []json.RawMessage) *spaceReader {
	known := earlier.With(store.Readings{Params: contents.params, Credentials: contents.credentials})
	contents.params, contents.credentials = known.Params, known.Credentials
	return &spaceReader{spaceContents: contents, read: store.Readings{}.With(store.Readings{}), secrets: newMask(secrets), newRandom: map[string]grain.Value{}}
}

// freeze has parameters read as they did at launch.
func (r *spaceReader) freeze(atLaunch store.Readings) { maps.Copy(r.params, atLaunch.Params) }

func (r *spaceReader) noteParameter(name string) {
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
func (r *spaceReader) noteBlueprint(parsed *blueprint.Blueprint) {
	for _, name := range parsed.Parameters() {
		r.noteParameter(name)
	}
}

func (r *spaceReader) hasRead() bool { return len(r.read.Params)+len(r.read.Credentials) > 0 }

// saveReadings stores a rendering's readings. Those that runs were given are newer, and stay.
func (r *spaceReader) saveReadings(ev event) error {
	if err := r.saveRandomValues(ev); err != nil || !r.hasRead() {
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
