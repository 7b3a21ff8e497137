package grain

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// fill gives every Source and Value below a field a text of its own, and returns those.
func fill(field reflect.Value, path string) (sources, secrets []string) {
	add := func(field reflect.Value, path string) {
		moreSources, moreSecrets := fill(field, path)
		sources, secrets = append(sources, moreSources...), append(secrets, moreSecrets...)
	}
	switch {
	case field.Type() == reflect.TypeFor[Source]():
		field.Set(reflect.ValueOf(Source{Snapshot: "digest", Path: path}))
		return []string{path}, nil
	case field.Type() == reflect.TypeFor[Value]():
		field.Set(reflect.ValueOf(Value{JSON: json.RawMessage(path), Sensitive: true}))
		return nil, []string{path}
	case field.Type() == reflect.TypeFor[[]SettingsFile]():
		// Each has a source or a content, and never both.
		field.Set(reflect.MakeSlice(field.Type(), 2, 2))
		add(field.Index(0).FieldByName("Source"), path)
		add(field.Index(1).FieldByName("Content"), path)
	case field.Type() == reflect.TypeFor[[]Layer]():
		// Their values are in EnvVars too, and no agent gets them.
	case field.Kind() == reflect.Struct:
		for described, inner := range field.Fields() {
			add(inner, path+"."+described.Name)
		}
	case field.Kind() == reflect.Slice:
		field.Set(reflect.MakeSlice(field.Type(), 1, 1))
		add(field.Index(0), path)
	case field.Kind() == reflect.Map:
		item := reflect.New(field.Type().Elem()).Elem()
		add(item, path)
		field.Set(reflect.MakeMap(field.Type()))
		field.SetMapIndex(reflect.ValueOf("name"), item)
	}
	return sources, secrets
}

// The fields are found by reflection, so that a new one cannot go unpinned or unmasked.
func TestEverySourceAndSecretOfASpecIsListed(t *testing.T) {
	var spec Spec
	wantSources, wantSecrets := fill(reflect.ValueOf(&spec).Elem(), "Spec")
	var sources, secrets []string
	for _, at := range spec.Sources() {
		sources = append(sources, at.Path)
	}
	for _, secret := range spec.Secrets() {
		secrets = append(secrets, string(secret))
	}
	anyOrder := cmpopts.SortSlices(strings.Compare)
	if diff := cmp.Diff(wantSources, sources, anyOrder) + cmp.Diff(wantSecrets, secrets, anyOrder); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
