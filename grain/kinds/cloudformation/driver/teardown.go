package driver

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/awslogin"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/cloudformation"
)

// A teardown needs only the ledger and the stack itself, and not the grain's template or its inputs.

func (d *driver) planRemoval(ctx context.Context, s stack) (kind.Plan, error) {
	var review review
	heading := "The stack " + d.record.Name + " is deleted."
	switch s.relation {
	case owned:
		if err := d.checkUnprotected(s); err != nil {
			return kind.Plan{}, err
		} else if err := d.reviewDeletion(ctx, s, &review); err != nil {
			return kind.Plan{}, err
		}
	case placeholder:
		review.add("destroy", d.stackAddress(), "it is empty, since no plan was applied")
	case absent:
		heading = "There is no stack " + d.record.Name + "."
	case foreign:
		heading = "The stack " + d.record.Name + " is not one that the grain has deployed, and is left alone."
		if s.id == d.record.Planned && d.Spec.State != grain.StateAdopt {
			d.WarnLeftBehind("somebody else has deployed the stack %s, which torq had only planned", d.record.Name)
		}
	}
	return d.seal(review, work{Stack: s.id}, heading)
}

// reviewDeletion lists what goes with the grain's stack. A teardown also warns of what the stack's policies keep.
func (d *driver) reviewDeletion(ctx context.Context, s stack, review *review) error {
	err := d.reviewContents(ctx, s.id, "", review)
	review.add("destroy", d.stackAddress())
	return err
}

// reviewContents lists a stack's resources, and those of its nested stacks under PARENT/NAME.
func (d *driver) reviewContents(ctx context.Context, stackID, path string, review *review) error {
	objects, err := d.resources(ctx, stackID)
	if err != nil {
		return err
	}
	declared := d.declaredResources(ctx, stackID)
	for _, object := range objects {
		var policy string
		if at := slices.IndexFunc(declared, func(r cloudformation.Resource) bool { return address(r.Name, r.Type) == object.Address }); at >= 0 {
			policy = declared[at].DeletionPolicy
		}
		object.Address = path + object.Address
		switch warns := d.Action == grain.Destroy; {
		case object.ID == "":
			review.add("destroy", object.Address)
		case policy == "Retain" || policy == "RetainExceptOnCreate":
			review.add("forget", object.Address, "id: "+object.ID, "its DeletionPolicy retains it")
			if warns {
				d.warnRetained(object.Address, object.ID)
			}
		case policy == "Snapshot":
			review.add("destroy", object.Address, "id: "+object.ID, "its DeletionPolicy keeps a snapshot of it")
			if warns {
				d.WarnLeftBehind("CloudFormation keeps a snapshot of %s, %s", object.Address, object.ID)
			}
		default:
			review.add("destroy", object.Address, "id: "+object.ID)
			if name, nested := nestedName(object); nested {
				// A role that may delete the stack need not be allowed to look inside.
				if err := d.reviewContents(ctx, object.ID, name+"/", review); err != nil {
					d.Note("cannot tell beforehand what the nested stack %s holds: %s", name, awslogin.Explain(err))
				}
			}
		}
	}
	return nil
}

// declaredResources are those of the stack's own template. The teardown can do without, since the events also say what
// was retained.
func (d *driver) declaredResources(ctx context.Context, stackID string) []cloudformation.Resource {
	found, err := d.cfn.GetTemplate(ctx, &cfn.GetTemplateInput{StackName: &stackID, TemplateStage: types.TemplateStageProcessed})
	var deployed cloudformation.Template
	if err == nil {
		deployed, err = cloudformation.ParseTemplate([]byte(aws.ToString(found.TemplateBody)))
	}
	if err != nil {
		d.Note("cannot tell beforehand which resources are retained: %s", awslogin.Explain(err))
	}
	return deployed.Resources
}

func (d *driver) remove(ctx context.Context, plan kind.Plan, todo work) (err error) {
	var s stack
	if todo.Stack != "" {
		if s, err = d.describe(ctx, todo.Stack); err != nil {
			return err
		}
	}
	if err := d.refreshObjects(ctx, s); err != nil {
		return err
	} else if err := d.ledger.Begin(ctx, grain.Intent{PlanDigest: plan.Digest, NoChanges: plan.NoChanges}); err != nil {
		return err
	}
	d.Step("destroy")
	if err := d.removeUpload(ctx); err != nil {
		return err
	}
	if s.relation == owned {
		err = d.deleteStack(ctx, s, "Remove the cause, and end the environment again")
		if ctx.Err() != nil {
			d.aftermath = "CloudFormation cannot cancel a deletion, so that may go on"
		}
		return cmp.Or(err, d.saveObjects(ctx))
	} else if _, err := d.sweep(ctx, s); err != nil {
		return err
	}
	d.ledger.Objects = nil
	return d.ledger.Save()
}
