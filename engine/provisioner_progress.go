package engine

import (
	"errors"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

func createDigests(p grain.Provisioning) (digests []string) {
	for _, outline := range p.At(false) {
		digests = append(digests, outline.Digest)
	}
	return digests
}

// stillPassed is what need not run again after an apply that changes nothing. Steps build on each other,
// and a last one may have cleaned up after the rest, so a change to any that has run starts them all over.
func stillPassed(record store.Provisioned, digests []string) []string {
	n := len(record.Created)
	if n > len(digests) || record.Complete && n < len(digests) || !slices.Equal(record.Created, digests[:n]) {
		return nil
	}
	return record.Created
}

// guardProvisioners keeps a gated instance at its gate if provisioners would run, now or at teardown, that nobody has approved.
func guardProvisioners(ev event, name string, spec grain.Spec) error {
	in := ev.env.State.Instance(name)
	if in.Provisioning.Unapproved = false; !spec.Gated || len(spec.Provisioning.Provisioners) == 0 {
		return nil
	}
	record, err := ev.tx.Provisioned(ev.env.InstanceID(name))
	digests := createDigests(spec.Provisioning)
	in.Provisioning.Unapproved = record.Digest != spec.Provisioning.Digest || len(stillPassed(record, digests)) < len(digests)
	return err
}

// provisioning returns the run's provisioners, and how far its instance has come with them.
func (r report) provisioning() (grain.Provisioning, store.Provisioned, error) {
	configuration, err := r.tx.Configuration(r.run.ConfigurationID)
	record, recordErr := r.tx.Provisioned(r.run.InstanceID)
	return configuration.Spec.Provisioning, record, errors.Join(err, recordErr)
}

// beforeApply forgets the provisioners' progress that an apply is about to outdate.
func (r report) beforeApply(intent grain.Intent) error {
	p, record, err := r.provisioning()
	if err != nil {
		return err
	}
	digests, next := createDigests(p), store.Provisioned{Digest: p.Digest}
	if intent.SameResources {
		next.HostKeys = record.HostKeys
	} else if err := r.unpinDependents(); err != nil {
		return err
	}
	// To run a grain of kind provision on request is to run its provisioners.
	if intent.SameResources && intent.SameOutputs && (!r.in.Scripted || !r.in.Forced) {
		next.Created = stillPassed(record, digests)
	}
	next.Complete = len(next.Created) == len(digests)
	r.in.ExpectProvisioners(!next.Complete, len(p.At(true)) > 0)
	if p.Digest == "" && record.Digest == "" {
		return nil
	}
	return r.tx.SetProvisioned(r.run.InstanceID, next)
}

// unpinDependents forgets the host keys of the provision and shell grains that follow, since their hosts may be about to be
// replaced.
func (r report) unpinDependents() error {
	if r.env.State.Round.Change == "" {
		return nil
	}
	graph := r.env.State.Graph()
	for _, in := range r.env.State.Instances {
		if !in.Scripted || !in.HoldsResources() || !graph.Follows(in.Name, r.in.Name) {
			continue
		}
		id := r.env.InstanceID(in.Name)
		record, err := r.tx.Provisioned(id)
		if err == nil && len(record.HostKeys) > 0 {
			record.HostKeys = nil
			err = r.tx.SetProvisioned(id, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keepCheckpoint never goes back, since a repeated call may arrive late.
func (r report) keepCheckpoint(at grain.Checkpoint) error {
	p, record, err := r.provisioning()
	if err != nil {
		return err
	}
	if digests := createDigests(p); r.run.Action == grain.Deprovision {
		// Should the grain be wanted again after all, its set-up has been undone.
		record.Created, record.Complete, record.Destroyed = nil, false, max(record.Destroyed, at.Passed)
	} else {
		record.Created = digests[:min(max(len(record.Created), at.Passed), len(digests))]
		record.Complete = len(record.Created) == len(digests)
	}
	record.HostKeys = merged(at.HostKeys, record.HostKeys)
	return r.tx.SetProvisioned(r.run.InstanceID, record)
}

// describeProvisioners returns the text and the changes that provisioners add to a plan.
func describeProvisioners(p grain.Provisioning) (text string, changes grain.Changes) {
	for _, outline := range p.Provisioners {
		title := outline.String() + ", after the apply"
		if outline.AtDestroy {
			title = outline.String() + ", before the destroy"
		}
		text += "\n" + title + ":\n  " + strings.ReplaceAll(outline.Summary, "\n", "\n  ") + "\n"
		changes = append(changes, grain.Change{Action: "run", Address: title})
	}
	return showEscapes(text), changes
}

// withProvisioners adds to a plan the provisioners that its approval would let run, or that a dry run finds changed.
func (r report) withProvisioners(plan grain.Plan) (grain.Plan, error) {
	dry := r.run.Action == grain.Preview
	if !dry && plan.Bundle == nil {
		return plan, nil
	}
	p, record, err := r.provisioning()
	if err != nil {
		return plan, err
	} else if dry && len(plan.Changes) == 0 && record.Complete && record.Digest == p.Digest {
		return plan, nil
	}
	text, changes := describeProvisioners(p)
	plan.Text, plan.Changes = plan.Text+text, slices.Concat(plan.Changes, changes)
	return plan, nil
}
