package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
)

// work is what an apply needs of its plan.
type work struct {
	// Stack is the id of the stack, and Status and Event are its status and its newest event at the plan.
	Stack  string            `json:"stack,omitempty"`
	Status types.StackStatus `json:"status,omitempty"`
	Event  string            `json:"event,omitempty"`
	// ChangeSet is the id of the one to execute. It is empty if the stack is up to date.
	ChangeSet string `json:"change_set,omitempty"`
	// Adds are the addresses of the resources that it makes.
	Adds []string `json:"adds,omitempty"`
	// Snapshots are the resources, each with its id, of which it keeps a snapshot as it removes or replaces them.
	Snapshots []string `json:"snapshots,omitempty"`
	// Repair is true if the plan is only to mend the stack, so that it can be planned.
	Repair bool `json:"repair,omitempty"`
	// KeepsResources is true if the change set leaves every resource as it is.
	KeepsResources bool `json:"keeps_resources,omitempty"`
}

func (d *driver) Plan(ctx context.Context) (kind.Plan, error) {
	deploys := d.Action == grain.Deploy || d.Action == grain.Preview
	if deploys {
		if err := d.loadTemplate(ctx); err != nil {
			return kind.Plan{}, err
		} else if err := cmp.Or(d.checkNames(), d.checkSize()); err != nil {
			return kind.Plan{}, err
		}
	}
	d.Step("plan")
	s, err := d.settledStack(ctx)
	switch {
	case err != nil:
		return kind.Plan{}, err
	case d.PlansRemoval():
		return d.planRemoval(ctx, s)
	case !deploys:
		return d.planDrift(ctx, s)
	}
	if err := d.checkMayDeploy(s); err != nil {
		return kind.Plan{}, err
	}
	if mend, broken := repairOf(s); broken {
		if err := d.checkMayRepair(s, mend); err != nil {
			return kind.Plan{}, err
		} else if !mend.harmless && (d.Spec.Gated || d.Action == grain.Preview) {
			return d.planRepair(ctx, s, mend)
		} else if d.Action == grain.Preview {
			s = stack{}
		} else if s, err = d.repairUnasked(ctx, s, mend); err != nil {
			return kind.Plan{}, err
		}
	}
	if d.Action == grain.Deploy {
		if s, err = d.reserve(ctx, s); err != nil {
			return kind.Plan{}, err
		}
	} else if upload := d.uploadPlace(); s.relation != owned || upload.Bucket != "" && upload != d.record.Upload {
		// A dry run records nothing, so it may make only what the grain's teardown would remove anyway.
		return d.forecast(ctx, s)
	}
	return d.planChangeSet(ctx, s)
}

// reserve records all that the plan may make in AWS, and removes what earlier plans made.
func (d *driver) reserve(ctx context.Context, s stack) (stack, error) {
	if s.relation == absent && len(d.ledger.Objects) > 1 {
		d.Note("the grain's stack has been deleted, so it is made again")
	}
	if err := d.removeUpload(ctx); err != nil {
		return s, err
	}
	d.record.Upload = d.uploadPlace()
	if err := d.refreshObjects(ctx, s); err != nil {
		return s, err
	} else if s.relation == absent {
		d.expect(d.stackAddress())
	}
	if err := d.ledger.Reserve(ctx); err != nil {
		return s, err
	}
	return d.sweep(ctx, s)
}

func (d *driver) planChangeSet(ctx context.Context, s stack) (kind.Plan, error) {
	var review review
	todo := work{Stack: s.id, Status: s.StackStatus, KeepsResources: true}
	if s.relation == foreign {
		review.add("import", d.stackAddress(), "the stack exists, and the grain takes it over")
	}
	err := d.makeChangeSet(ctx, s)
	if errors.Is(err, errNoChanges) {
		if err = d.discardPending(ctx); err == nil {
			todo.Event, err = d.lastEvent(ctx, s.id)
		}
		if err != nil {
			return kind.Plan{}, err
		}
		return d.seal(review, todo, "The stack "+d.record.Name+" has this template and these parameters already.")
	} else if err != nil {
		return kind.Plan{}, err
	}
	if review.details.Changes, err = d.readChanges(ctx, d.pending.id, ""); err != nil {
		return kind.Plan{}, err
	}
	for _, change := range review.details.Changes {
		review.addResource(change)
		at := address(aws.ToString(change.LogicalResourceId), aws.ToString(change.ResourceType))
		if change.Action == types.ChangeActionAdd && !strings.Contains(at, "/") {
			todo.Adds = append(todo.Adds, at)
		} else if change.PolicyAction == types.PolicyActionSnapshot || change.PolicyAction == types.PolicyActionReplaceAndSnapshot {
			todo.Snapshots = append(todo.Snapshots, at+", "+aws.ToString(change.PhysicalResourceId))
		}
	}
	todo.Stack, todo.ChangeSet, todo.KeepsResources = d.pending.stackID, d.pending.id, len(review.details.Changes) == 0
	if s.relation == absent {
		todo.Status = types.StackStatusReviewInProgress
	}
	if todo.KeepsResources {
		review.add("update", d.stackAddress(), "no resource changes, but the template, the parameters or the outputs do")
	}
	review.parameters = d.template.describeValues(s)
	return d.seal(review, todo, "The change set "+d.pending.id)
}

// forecast is a dry run without a change set. It compares the template's resources with the stack's by their names.
func (d *driver) forecast(ctx context.Context, s stack) (_ kind.Plan, err error) {
	var review review
	var present []grain.Object
	if s.relation == owned || s.relation == foreign {
		if present, err = d.resources(ctx, s.id); err != nil {
			return kind.Plan{}, err
		}
		review.add("update", d.stackAddress(), "any of its other resources may be updated or replaced")
	}
	for _, r := range d.template.Resources {
		at := slices.IndexFunc(present, func(o grain.Object) bool { return o.Address == address(r.Name, r.Type) })
		if at >= 0 {
			present = slices.Delete(present, at, at+1)
		} else if r.Condition != "" {
			review.add("create", address(r.Name, r.Type), "only if "+r.Condition+" holds")
		} else {
			review.add("create", address(r.Name, r.Type))
		}
	}
	for _, object := range present {
		if !d.template.Transformed {
			review.add("destroy", object.Address)
		}
	}
	if len(review.entries) == 0 {
		review.add("create", d.stackAddress())
	}
	return d.seal(review, work{}, fmt.Sprintf("A forecast for the stack %s, read from the template. The real plan is a change set.", d.record.Name))
}
