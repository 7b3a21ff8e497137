package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/workspace"
)

// claimResources tells the server what the grain's state holds. It returns the resources that already belonged to
// somebody else, by their owner.
func (r *run) claimResources(ctx context.Context, work *workdir, state grain.State) (others map[string][]grain.Resource, err error) {
	ids := state.GlobalIDs()
	if len(ids) == 0 && !work.hasGlobalIDs {
		return nil, nil
	}
	work.hasGlobalIDs = true
	holders, err := protocol.ClaimResources.Ask(ctx, r.Host, grain.ResourceClaim{Backend: work.claim.Backend, Lineage: state.Lineage, IDs: ids})
	others = map[string][]grain.Resource{}
	for _, resource := range state.Instances {
		if holder := holders[resource.GlobalID]; holder != "" {
			others[holder] = append(others[holder], resource)
		}
	}
	return others, err
}

// reportForeign tells the server of a state that is not the grain's, so that no grain can claim its resources.
func (r *run) reportForeign(ctx context.Context, found grain.Backend, state grain.State) error {
	_, err := protocol.ClaimResources.Ask(ctx, r.Host, grain.ResourceClaim{Backend: found, Lineage: state.Lineage, IDs: state.GlobalIDs(), Foreign: true})
	return err
}

// checkNoneTakenOver fails an apply that took over a resource which existed.
func (r *run) checkNoneTakenOver(ctx context.Context, state grain.State) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer stop()
	others, err := r.claimResources(ctx, r.work, state)
	for _, holder := range slices.Sorted(maps.Keys(others)) {
		err = errors.Join(err, fmt.Errorf("%s already existed, and belongs to %s. The apply may have changed it, but no teardown will destroy it. "+
			"Give it a name of its own, as with << .envId >>, and update the environment", workspace.SomeOf(addresses(others[holder])), holder))
	}
	return err
}

// forgetOthersResources removes from the state what an earlier apply took over from another owner, so that no plan
// replaces or destroys it. What is attached to it under the same id, such as a bucket's policy, goes too.
func (r *run) forgetOthersResources(ctx context.Context, call *standin.Call) error {
	others, err := r.claimResources(ctx, r.work, r.work.state)
	if err != nil || len(others) == 0 || r.Action == grain.Apply {
		return err
	}
	var spared []string
	for _, holder := range slices.Sorted(maps.Keys(others)) {
		attached := addresses(slices.DeleteFunc(slices.Clone(r.work.state.Instances), func(resource grain.Resource) bool {
			return !slices.ContainsFunc(others[holder], func(other grain.Resource) bool {
				return other == resource || other.ID != "" && other.ID == resource.ID && other.Provider == resource.Provider
			})
		}))
		spared = append(spared, attached...)
		if r.Action == grain.Destroy {
			r.WarnLeftBehind("%s belongs to %s, and was left alone", workspace.SomeOf(attached), holder)
		} else {
			r.Note("%s belongs to %s, and is left alone", workspace.SomeOf(attached), holder)
		}
	}
	if r.Action.Inspects() && r.work.claim.Backend.Type != grain.ManagedBackend {
		return nil
	}
	slices.Sort(spared)
	args := append([]string{"-backup=" + filepath.Join(r.Dir, "spared.tfstate")}, slices.Compact(spared)...)
	if _, err := call.Output(ctx, r.Dir, r.ownCommand("state rm", args...)); err != nil {
		return fmt.Errorf("take %s out of the state: %w", workspace.SomeOf(spared), err)
	}
	_, err = r.refreshState(ctx, call)
	return err
}

func addresses(resources []grain.Resource) (names []string) {
	for _, resource := range resources {
		names = append(names, resource.Address)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// warnOfLeftovers names what the plan will leave standing, or will remove without its destroy-time provisioner.
func (r *run) warnOfLeftovers() error {
	if forgets := r.planned.review.Forgets; len(forgets) > 0 {
		r.WarnLeftBehind("Terraform was told to forget %s, and did not destroy it", workspace.SomeOf(forgets))
	}
	modules, err := tfconfig.FindInstalled(tfconfig.Disk{}, r.work.dir, r.Spec.Engine)
	earlier := r.Cleanups
	r.Cleanups = modules.DestroyProvisioners()
	var tainted, removed []string
	for _, resource := range r.work.state.Instances {
		if resource.Tainted && slices.Contains(r.Cleanups, tfconfig.BlockOf(resource.Address)) {
			tainted = append(tainted, resource.Address)
		}
	}
	for _, change := range r.planned.review.Changes {
		if block := tfconfig.BlockOf(change.Address); change.Action == "destroy" && slices.Contains(earlier, block) && !slices.Contains(r.Cleanups, block) {
			removed = append(removed, change.Address)
		}
	}
	if len(tainted) > 0 {
		r.WarnLeftBehind("%s was tainted, so Terraform skipped its destroy-time provisioner, and what that undoes may remain", workspace.SomeOf(tainted))
	}
	// Whoever fixes a teardown by removing a provisioner knows that it does not run.
	if len(removed) > 0 && r.Action != grain.Destroy {
		r.WarnLeftBehind("%s was removed along with its destroy-time provisioner, so what that undoes may remain", workspace.SomeOf(removed))
	}
	return err
}
