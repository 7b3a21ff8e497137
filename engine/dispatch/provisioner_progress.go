package dispatch

import (
	"errors"
	"slices"

	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/engine/render"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// provisioning returns the run's provisioners, and its instance's progress through them.
func (r report) provisioning() (grain.Provisioning, store.Provisioned, error) {
	configuration, err := r.Tx.Configuration(r.Run.ConfigurationID)
	record, recordErr := r.Tx.Provisioned(r.Run.InstanceID)
	return configuration.Spec.Provisioning, record, errors.Join(err, recordErr)
}

// beforeApply resets the provisioners' progress, as far as the apply will make it obsolete.
func (r report) beforeApply(intent grain.Intent) error {
	p, record, err := r.provisioning()
	if err != nil {
		return err
	}
	digests, next := render.CreateTimeDigests(p), store.Provisioned{Digest: p.Digest}
	if intent.SameResources {
		next.HostKeys = record.HostKeys
	} else if err := r.forgetDependentHostKeys(); err != nil {
		return err
	}
	// A forced run of a provision grain runs all its provisioners again.
	if intent.SameResources && intent.SameOutputs && (r.Instance.Traits.Has(grain.Plans) || !r.Instance.Forced) {
		next.Created = render.SkippableSteps(record, digests)
	}
	next.Complete = len(next.Created) == len(digests)
	r.Instance.ExpectProvisioners(!next.Complete, len(p.At(true)) > 0)
	if p.Digest == "" && record.Digest == "" {
		return nil
	}
	return r.Tx.SetProvisioned(r.Run.InstanceID, next)
}

// forgetDependentHostKeys drops the host keys that dependent provision and shell grains have pinned, since the apply
// may replace their hosts.
func (r report) forgetDependentHostKeys() error {
	if r.Env.State.Round.Change == "" {
		return nil
	}
	graph := r.Env.State.Graph()
	for _, in := range r.Env.State.Instances {
		if in.Traits.Has(grain.Plans) || !in.HoldsResources() || !graph.Follows(in.Name, r.Instance.Name) {
			continue
		}
		id := r.Env.InstanceID(in.Name)
		record, err := r.Tx.Provisioned(id)
		if err == nil && len(record.HostKeys) > 0 {
			record.HostKeys = nil
			err = r.Tx.SetProvisioned(id, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// saveCheckpoint records the provisioners' progress. That never goes backwards, since a repeated call may arrive late.
func (r report) saveCheckpoint(at grain.Checkpoint) error {
	p, record, err := r.provisioning()
	if err != nil {
		return err
	}
	if digests := render.CreateTimeDigests(p); r.Run.Action == grain.Deprovision {
		// Its set-up is being undone, so it must run again if the grain is deployed again.
		record.Created, record.Complete, record.Destroyed = nil, false, max(record.Destroyed, at.Passed)
	} else {
		record.Created = digests[:min(max(len(record.Created), at.Passed), len(digests))]
		record.Complete = len(record.Created) == len(digests)
	}
	record.HostKeys = values.Merge(at.HostKeys, record.HostKeys)
	return r.Tx.SetProvisioned(r.Run.InstanceID, record)
}

// withProvisioners adds to a plan the provisioners that its approval would let run, or that a dry run finds changed.
func (r report) withProvisioners(plan grain.Plan) (grain.Plan, error) {
	dry := r.Run.Action == grain.Preview
	if !dry && plan.Bundle == nil {
		return plan, nil
	}
	p, record, err := r.provisioning()
	if err != nil {
		return plan, err
	} else if dry && len(plan.Changes) == 0 && record.Complete && record.Digest == p.Digest {
		return plan, nil
	}
	text, changes := render.DescribeProvisioners(p)
	plan.Text, plan.Changes = plan.Text+text, slices.Concat(plan.Changes, changes)
	return plan, nil
}
