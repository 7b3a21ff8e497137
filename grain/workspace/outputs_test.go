package workspace_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/workspace"
)

func TestAHookThatDoesNotRunKeepsTheOutputsThatItStillLists(t *testing.T) {
	earlier, own := grain.Output{Value: []byte(`"a.test"`), Hook: "post"}, grain.TextOutput("web")
	w := workspace.New(grain.Run{
		Spec:        grain.Spec{Hooks: map[string]grain.Hook{"post": {Outputs: []string{"url"}}}},
		HookOutputs: map[string]grain.Output{"post.url": earlier, "post.dropped": earlier, "gone.url": earlier},
	}, t.TempDir(), nil, nil, nil)
	w.Outputs = map[string]grain.Output{"name": own}
	if diff := cmp.Diff(map[string]grain.Output{"post.url": earlier, "name": own}, w.MarkedOutputs()); diff != "" {
		t.Error(diff)
	}
}
