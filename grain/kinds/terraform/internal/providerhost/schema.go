package providerhost

import (
	"encoding/gob"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of fields, which are the same in both protocols.
var (
	// schemaMaps are those of resources, data sources, ephemeral resources, list resources and actions.
	schemaMaps   = []protowire.Number{2, 3, 8, 9, 11}
	identityMaps = []protowire.Number{1}
)

const (
	schemaDiagnostics, identityDiagnostics protowire.Number = 4, 2
	serverCapabilities, schemaIsOptional   protowire.Number = 6, 2
	mapKey, severity                       protowire.Number = 1, 1
)

// storedSchema is a provider's answers to the schema calls, as the bytes that it sent.
type storedSchema struct {
	Protocol            int
	Schemas, Identities []byte
	// HasIdentities is false of a provider that does not know the call.
	HasIdentities bool
	// TakesSocketDir is false of an old one, which listens in the folder for temporary files whatever it is told.
	TakesSocketDir bool
}

// check refuses answers that hold an error, or are not whole.
func (s storedSchema) check() error {
	const isError = "\x01"
	for diagnostics, answer := range map[protowire.Number][]byte{schemaDiagnostics: s.Schemas, identityDiagnostics: s.Identities} {
		size := 0
		for f := range fields(answer) {
			size += len(f.whole)
			if f.number == diagnostics && string(fieldOf(f.value, severity)) == isError {
				return fmt.Errorf("it reports an error: %q", fieldOf(f.value, 2))
			}
		}
		if size != len(answer) {
			return errors.New("its answer is malformed")
		}
	}
	return nil
}

type trimmedSchema struct {
	storedSchema
	// trimmed has the types that were left out, and inUse is true if any was not.
	trimmed map[string]bool
	inUse   bool
	// isOptional is true if a process works without being asked for its schema.
	isOptional bool
}

func readSchema(name string, types []string) (*trimmedSchema, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var stored storedSchema
	if err := gob.NewDecoder(file).Decode(&stored); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return stored.trim(types), nil
}

func (s storedSchema) trim(types []string) *trimmedSchema {
	t := &trimmedSchema{storedSchema: s, trimmed: map[string]bool{}}
	used := map[string]bool{}
	for _, name := range types {
		used[name] = true
	}
	keep := func(answer []byte, maps []protowire.Number) (kept []byte) {
		for f := range fields(answer) {
			if slices.Contains(maps, f.number) {
				// Always keep the few types of one word, such as http: they are too common as words to search for.
				if name := string(fieldOf(f.value, mapKey)); !used[name] && strings.Contains(name, "_") {
					t.trimmed[name] = true
					continue
				}
				t.inUse = true
			}
			kept = append(kept, f.whole...)
		}
		return kept
	}
	t.Schemas, t.Identities = keep(s.Schemas, schemaMaps), keep(s.Identities, identityMaps)
	t.isOptional = string(fieldOf(fieldOf(t.Schemas, serverCapabilities), schemaIsOptional)) == "\x01"
	return t
}

type field struct {
	number protowire.Number
	// value has neither the tag nor a length, and whole has both.
	value, whole []byte
}

// fields iterates over a protobuf message's fields, and stops at the first that is malformed.
func fields(encoded []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for rest := encoded; ; {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			_, _, tag := protowire.ConsumeTag(rest)
			f := field{number, rest[tag:size], rest[:size]}
			if kind == protowire.BytesType {
				f.value, _ = protowire.ConsumeBytes(f.value)
			}
			rest = rest[size:]
			if !yield(f) {
				return
			}
		}
	}
}

func fieldOf(encoded []byte, number protowire.Number) []byte {
	for f := range fields(encoded) {
		if f.number == number {
			return f.value
		}
	}
	return nil
}
