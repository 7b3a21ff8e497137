package agent

import (
	"slices"
	"testing"

	"github.com/torq-env/torq/grain"
)

func TestTheNewestProgressHasEveryStep(t *testing.T) {
	var j job
	for _, progress := range []grain.Progress{{Step: "preparing"}, {Step: "downloading", Aside: true}, {Step: "init"}, {Step: "plan"}} {
		j.Progress(progress)
	}
	var names []string
	for _, step := range j.progress.Steps {
		names = append(names, step.Name)
	}
	if want := []string{"preparing", "init", "plan"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}
