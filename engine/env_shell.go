package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// refreshShell replaces the variables that an environment's runs get, unless shell is nil.
func refreshShell(ev event, caller Caller, shell map[string]string) error {
	if err := checkShell(shell); err != nil || shell == nil {
		return inField("shell", err)
	}
	old, err := ev.tx.Shell(ev.env.ID)
	if err != nil || maps.Equal(old, shell) {
		return err
	}
	if len(shell) == 0 {
		// Else a plan that was made with them could be applied as the catalog's own.
		return failure(ErrRefused, "the variables of %s can be replaced, but not all removed; pass at least one", ev.env.Name)
	}
	// They decide what runs, and in whose cloud.
	if err := cmp.Or(caller.needTo("passing variables to the runs", Developer), caller.needOwnerOr(Admin, ev.env)); err != nil {
		return err
	}
	for _, name := range unsettledBy(&ev.env.State, old, shell) {
		ev.env.State.Instance(name).Forced = true
	}
	read, err := ev.tx.CapturedSecrets(ev.env.ID)
	if err != nil {
		return err
	}
	// A state may hold the earlier secrets, and the next plan shows what it replaces.
	read = read.With(store.CapturedSecrets{Secrets: grain.SecretVariables(old)})
	return errors.Join(ev.tx.SetCapturedSecrets(ev.env.ID, read), ev.tx.SetShell(ev.env.ID, shell), ev.record(caller.Name, "shell_refreshed", "", ""))
}

// unsettledBy names the grains that must be planned again with another shell, since a module may read any variable.
func unsettledBy(state *lifecycle.Environment, old, shell map[string]string) (names []string) {
	differs := func(name string) bool { return old[name] != shell[name] && !grain.Incidental(name) }
	if shell == nil || !slices.ContainsFunc(slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(shell))), differs) {
		return nil
	}
	for _, in := range state.Instances {
		if in.HoldsResources() && !in.Scripted {
			names = append(names, in.Name)
		}
	}
	return names
}
