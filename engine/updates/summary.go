package updates

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/store"
)

// summarizeRevision says what a revision changes, and names no value.
func summarizeRevision(old, next store.Revision) string {
	var parts, inputs []string
	for _, name := range slices.Sorted(maps.Keys(next.Inputs)) {
		if !values.SameJSON(old.Inputs[name].JSON, next.Inputs[name].JSON) {
			inputs = append(inputs, name)
		}
	}
	if len(inputs) > 0 {
		parts = append(parts, "inputs "+strings.Join(inputs, ", "))
	}
	if !slices.Equal(old.Source, next.Source) || !maps.Equal(old.Snapshots, next.Snapshots) {
		parts = append(parts, "files of "+next.File)
	}
	parts = append(parts, newCommits(old, next)...)
	if !sameParams(old, next) {
		parts = append(parts, "parameters")
	}
	if next.Latest && len(parts) == 0 {
		parts = append(parts, "the latest code")
	}
	return cmp.Or(strings.Join(parts, "; "), "nothing new")
}

func newCommits(old, next store.Revision) (commits []string) {
	for _, key := range slices.Sorted(maps.Keys(next.Pins)) {
		if pin := next.Pins[key]; pin.Commit != old.Pins[key].Commit {
			commits = append(commits, FormatCommit(pin.Repository, pin.Commit))
		}
	}
	return slices.Compact(commits)
}

// FormatCommit is how a commit is shown, and how an Update names it.
func FormatCommit(repository, commit string) string {
	return fmt.Sprintf("%s at %.12s", repository, commit)
}

func sameParams(a, b store.Revision) bool {
	return maps.EqualFunc(a.Read.Params, b.Read.Params, values.SameJSON)
}
