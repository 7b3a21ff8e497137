package store

import (
	"cmp"

	"github.com/torq-env/torq/grain/lifecycle"
)

// storedPast is the JSON in the column instances.past. It stores the lifecycle's named states as flags. Two more flags,
// unaccounted and state_complete, are columns.
type storedPast struct {
	lifecycle.Past
	Applied   bool `json:"applied,omitempty"`
	Intact    bool `json:"intact,omitempty"`
	Leaving   bool `json:"leaving,omitempty"`
	Absent    bool `json:"absent,omitempty"`
	Untracked bool `json:"strays,omitempty"`
	Unwritten bool `json:"unwritten,omitempty"`
}

func pastOf(in *lifecycle.Instance) jsonColumn[storedPast] {
	return jsonColumn[storedPast]{storedPast{
		Past: in.Past, Applied: in.LastApply != lifecycle.NeverApplied, Intact: in.Intact(), Leaving: in.Leaving(), Absent: in.Absent(),
		Untracked: in.Accounting == lifecycle.Untracked, Unwritten: in.LastUpload == lifecycle.Unwritten,
	}}
}

func (row instanceRow) readStates(in *lifecycle.Instance) {
	past := row.Past
	in.LastApply = cmp.Or(when(past.Intact, lifecycle.Intact), when(past.Applied, lifecycle.Disturbed))
	in.Presence = cmp.Or(when(past.Absent, lifecycle.Absent), when(past.Leaving, lifecycle.Unwanted))
	in.Accounting = cmp.Or(when(past.Untracked, lifecycle.Untracked), when(row.Unaccounted, lifecycle.StateMissing))
	in.LastUpload = cmp.Or(when(past.Unwritten, lifecycle.Unwritten), when(row.StateComplete, lifecycle.Complete))
}

// when returns the state if its flag is set, and otherwise the zero one.
func when[State ~int8](flag bool, state State) State {
	if flag {
		return state
	}
	return 0
}
