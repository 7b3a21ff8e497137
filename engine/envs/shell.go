package envs

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// CheckShell checks the names of the variables that a launching shell passes.
func CheckShell(shell map[string]string) (err error) {
	for _, name := range slices.Sorted(maps.Keys(shell)) {
		err = errors.Join(err, grain.CheckVariable(name))
	}
	return err
}

// ReplaceShell replaces the variables that an environment's runs get, unless shell is nil.
func ReplaceShell(ev event.Event, caller access.Caller, shell map[string]string) error {
	if err := CheckShell(shell); err != nil || shell == nil {
		return fault.InField("shell", err)
	}
	old, err := ev.Tx.Shell(ev.Env.ID)
	if err != nil || maps.Equal(old, shell) {
		return err
	}
	if len(shell) == 0 {
		// With none left, a plan that was made with them would count as the catalog's own when it is applied.
		return fault.New(fault.ErrRefused, "the variables of %s can be replaced, but not all removed; pass at least one", ev.Env.Name)
	}
	// Variables can decide what runs, and in whose cloud.
	if err := cmp.Or(caller.NeedTo("passing variables to the runs", access.Developer), caller.NeedOwnerOr(access.Admin, ev.Env)); err != nil {
		return err
	}
	for _, name := range AffectedByShell(&ev.Env.State, old, shell) {
		ev.Env.State.Instance(name).Forced = true
	}
	read, err := ev.Tx.CapturedSecrets(ev.Env.ID)
	if err != nil {
		return err
	}
	// A state may hold the earlier secrets, and the next plan shows what it replaces.
	read = read.With(store.CapturedSecrets{Secrets: grain.SecretVariables(old)})
	if err := ev.Tx.SetCapturedSecrets(ev.Env.ID, read); err != nil {
		return err
	} else if err := ev.Tx.SetShell(ev.Env.ID, shell); err != nil {
		return err
	}
	return ev.Record(caller.Name, "shell_refreshed", "", "")
}

// AffectedByShell names the grains that must be planned again with another shell, since a module may read any variable.
func AffectedByShell(state *lifecycle.Environment, old, shell map[string]string) (names []string) {
	differs := func(name string) bool { return old[name] != shell[name] && !grain.Incidental(name) }
	if shell == nil || !slices.ContainsFunc(slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(shell))), differs) {
		return nil
	}
	for _, in := range state.Instances {
		if in.HoldsResources() && in.Traits.Has(grain.Plans) {
			names = append(names, in.Name)
		}
	}
	return names
}
