package render

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
)

func TestAHooksOutputsStayApartFromTheGrainsOwn(t *testing.T) {
	type values = map[string]blueprint.Value
	one, two, three := []byte("1"), []byte("2"), []byte("3")
	own := map[string]grain.Output{"name": {Value: one}}
	ofHooks := map[string]grain.Output{"post.name": {Value: two, Hook: "post"}, "post.key": {Value: three, Hook: "post", Sensitive: true}}
	all := map[string]grain.Output{"name": own["name"], "post.name": ofHooks["post.name"], "post.key": ofHooks["post.key"]}

	scope, key := ScopeOf(all), blueprint.Value{JSON: three, Sensitive: true}
	gotOwn, gotOfHooks := SplitOutputs(all)
	for _, diff := range []string{
		cmp.Diff(values{"name": {JSON: one}, "key": key}, scope.Outputs), cmp.Diff(values{"name": {JSON: two}, "key": key}, scope.Hooks["post"]),
		cmp.Diff(own, gotOwn), cmp.Diff(ofHooks, gotOfHooks),
	} {
		if diff != "" {
			t.Error(diff)
		}
	}
}
