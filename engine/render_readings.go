package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/mask"
	"github.com/torq-env/torq/store"
)

// spaceReader notes what an environment reads of a space's parameters and credentials. The environment can then mask those
// and outlive them, and stores no others.
type spaceReader struct {
	spaceContents
	read store.CapturedSecrets
	// newRandom has what templates have made at random, and storedRandom lacks.
	newRandom map[string]grain.Value
	// secrets grows as sensitive parameters are read.
	secrets *mask.Set
}

// newSpaceReader finds what the space no longer has among the earlier readings.
func newSpaceReader(contents spaceContents, earlier store.CapturedSecrets, secrets []json.RawMessage) *spaceReader {
	known := earlier.With(store.CapturedSecrets{Params: contents.params, Credentials: contents.credentials})
	contents.params, contents.credentials = known.Params, known.Credentials
	return &spaceReader{spaceContents: contents, read: store.CapturedSecrets{}.With(store.CapturedSecrets{}), secrets: newMask(secrets), newRandom: map[string]grain.Value{}}
}

// freeze has parameters read as they did at launch.
func (r *spaceReader) freeze(atLaunch store.CapturedSecrets) { maps.Copy(r.params, atLaunch.Params) }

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

// saveCapturedSecrets stores a rendering's readings. Those that runs were given are newer, and stay.
func (r *spaceReader) saveCapturedSecrets(ev event) error {
	if err := r.saveRandomValues(ev); err != nil || !r.hasRead() {
		return err
	}
	stored, err := ev.tx.CapturedSecrets(ev.env.ID)
	if err != nil {
		return err
	}
	return ev.tx.SetCapturedSecrets(ev.env.ID, r.read.With(stored))
}

// randomValues keeps what one blueprint's templates made at random, through all of an environment's revisions. Nothing is
// forgotten, so a rollback finds the values that it had.
type randomValues struct {
	reader *spaceReader
	// group is the instance that nests the blueprint.
	group string
}

func (m randomValues) Get(key string) (blueprint.Value, bool) {
	value, known := m.reader.storedRandom[m.group+"\n"+key]
	if !known {
		value, known = m.reader.newRandom[m.group+"\n"+key]
	}
	return blueprint.Value(value), known
}

func (m randomValues) Set(key string, value blueprint.Value) {
	m.reader.newRandom[m.group+"\n"+key] = grain.Value(value)
}

// saveRandomValues lets the first stored value of each key stand.
func (r *spaceReader) saveRandomValues(ev event) error {
	if len(r.newRandom) == 0 {
		return nil
	}
	stored, err := ev.tx.RandomValues(ev.env.ID)
	if err != nil {
		return err
	}
	return ev.tx.SetRandomValues(ev.env.ID, merged(r.newRandom, stored))
}

// noteCredentials fails for each name that is none of the space's.
func (r *spaceReader) noteCredentials(names ...string) (err error) {
	for _, name := range names {
		if found, ok := r.credentials[name]; ok {
			r.read.Credentials[name] = found
			continue
		}
		known := cmp.Or(strings.Join(slices.Sorted(maps.Keys(r.credentials)), ", "), "none")
		err = errors.Join(err, fmt.Errorf("unknown credential %q (known: %s); `torq credential set` adds one", name, known))
	}
	return err
}

// noteInputs notes the credentials that inputs have picked, though their grains may be rendered much later.
func (r *spaceReader) noteInputs(parsed *blueprint.Blueprint, values map[string]blueprint.Value) {
	for _, input := range parsed.Inputs {
		name := grain.Value(values[input.Name]).Text()
		if found, ok := r.credentials[name]; ok && input.Type == blueprint.InputCredentials {
			r.read.Credentials[name] = found
		}
	}
}
