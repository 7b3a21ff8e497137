package grain_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/torq-env/torq/grain"
)

func inline(text string) []grain.SettingsFile {
	quoted, _ := json.Marshal(text)
	return []grain.SettingsFile{{Content: grain.Value{JSON: quoted, Sensitive: true}}}
}

func TestStateChangeNamesWhatMovesTheState(t *testing.T) {
	config := func(text string) grain.Spec { return grain.Spec{BackendConfig: inline(text)} }
	bucket := func(name, token string) grain.Spec {
		return grain.Spec{Backend: grain.RemoteBackend{Type: "s3", Keys: map[string]string{"bucket": name}, Token: inline(token)[0].Content}}
	}
	for i, c := range []struct {
		before, after grain.Spec
		want          string
	}{
		{bucket("a", "old"), bucket("b", "old"), "backend"},
		{bucket("a", "old"), bucket("a", "new"), ""},
		{config(`key = "a"`), config(`key = "b"`), "backend-config"},
		{config(`{"region":"r","key":"a"}`), config(`{"region":"r","key":"b"}`), "backend-config"},
		{grain.Spec{}, config(`bucket = "b"`), "backend-config"},
		{config("key = \"a\"\nsecret_key = \"old\""), config(`{"secret_key": "new", "key": "a"}`), ""},
		{config(`address = "http://me:old@host/a?sig=1"`), config(`address = "http://me:new@host/a?sig=2"`), ""},
		{config(`key = "a"`), grain.Spec{BackendConfig: []grain.SettingsFile{{Source: grain.Source{Path: "a"}}}}, ""},
		{grain.Spec{}, grain.Spec{Workspace: "default"}, ""},
		{grain.Spec{}, grain.Spec{Workspace: "w", AllUnits: true}, "workspace"},
		{grain.Spec{State: grain.StateAuto}, grain.Spec{State: grain.StateManaged}, "state"},
		{grain.Spec{}, grain.Spec{AllUnits: true}, "modules"},
		{grain.Spec{}, grain.Spec{ProvisionerID: "p"}, "provisioner-id"},
	} {
		if got := c.before.StateChange(c.after); got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestWithSourcesReplacesEachInACopy(t *testing.T) {
	old, moved := grain.Source{Path: "old"}, grain.Source{Path: "new"}
	spec := grain.Spec{
		Source: old, Hooks: map[string]grain.Hook{"h": {Script: old}}, Directories: map[string]grain.Source{"d": old},
		Files: []grain.File{{Source: old}}, VarFiles: append(inline("a = 1"), grain.SettingsFile{Source: old}), BackendConfig: []grain.SettingsFile{{Source: old}},
	}
	next := spec.WithSources(func(grain.Source) grain.Source { return moved })
	if !slices.Equal(spec.Sources(), slices.Repeat([]grain.Source{old}, 6)) || !slices.Equal(next.Sources(), slices.Repeat([]grain.Source{moved}, 6)) {
		t.Errorf("the original has %v, and the copy %v", spec.Sources(), next.Sources())
	}
}
