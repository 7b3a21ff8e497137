package driver

import (
	"context"
	"fmt"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
)

// repair is what a stack needs after a failure, before it takes a change set again.
type repair struct {
	// deletes is true if the stack must be deleted, and false if its rollback must be finished.
	deletes bool
	// harmless is true if it holds no resources, so that no approval is needed.
	harmless bool
}

func repairOf(s stack) (_ repair, broken bool) {
	switch s.StackStatus {
	case types.StackStatusRollbackComplete:
		return repair{deletes: true, harmless: true}, true
	case types.StackStatusRollbackFailed, types.StackStatusCreateFailed, types.StackStatusDeleteFailed:
		return repair{deletes: true}, true
	case types.StackStatusUpdateRollbackFailed, types.StackStatusUpdateFailed:
		return repair{}, true
	}
	return repair{}, false
}

func (d *driver) checkMayRepair(s stack, mend repair) error {
	if mend.deletes && s.StackStatus == types.StackStatusDeleteFailed && d.Spec.State == grain.StateAdopt {
		return fmt.Errorf("the stack is %s, so it can only be deleted. torq may not have created it, and leaves that to you; "+
			"a retry then makes it again", s.StackStatus)
	}
	return nil
}

// planRepair is for a gate. No change set can be made until the repair is done, so each is approved by itself.
func (d *driver) planRepair(ctx context.Context, s stack, mend repair) (kind.Plan, error) {
	var review review
	event, err := d.lastEvent(ctx, s.id)
	if err != nil {
		return kind.Plan{}, err
	} else if !mend.deletes {
		review.add("update", d.stackAddress(), "its resources go back to how they were before the update that failed")
	} else if err := d.reviewDeletion(ctx, s, &review); err != nil {
		return kind.Plan{}, err
	}
	return d.seal(review, work{Stack: s.id, Status: s.StackStatus, Event: event, Repair: true},
		fmt.Sprintf("The stack %s is %s, and takes no change set. This plan only clears that up, and another follows it.", d.record.Name, s.StackStatus))
}

// errRepaired has the grain planned afresh.
const errRepaired kind.Stale = "the approved repair is done, so the stack is planned afresh"

func (d *driver) repairAsApproved(ctx context.Context, s stack) error {
	mend, _ := repairOf(s)
	if _, err := d.repair(ctx, s, mend); err != nil {
		return err
	}
	return errRepaired
}

// repairUnasked is for a grain without a gate, and for an empty stack.
func (d *driver) repairUnasked(ctx context.Context, s stack, mend repair) (stack, error) {
	err := d.refreshObjects(ctx, s)
	if err == nil && mend.harmless {
		err = d.ledger.Reserve(ctx)
	} else if err == nil {
		err = d.ledger.Begin(ctx, grain.Intent{Secrets: d.template.secrets})
	}
	if err != nil {
		return s, err
	}
	return d.repair(ctx, s, mend)
}

// repair returns the stack as it is afterwards.
func (d *driver) repair(ctx context.Context, s stack, mend repair) (_ stack, err error) {
	if mend.deletes {
		d.Note("the stack is %s, so it is deleted before it is made again", s.StackStatus)
		err := d.deleteStack(ctx, s, "Remove the cause, and retry")
		if err == nil {
			d.ledger.Objects = nil
		}
		return stack{}, err
	}
	d.Note("the stack is %s, so its rollback is finished first", s.StackStatus)
	if s.StackStatus == types.StackStatusUpdateFailed {
		_, err = d.cfn.RollbackStack(ctx, &cfn.RollbackStackInput{StackName: &s.id, ClientRequestToken: d.token("rollback")})
	} else {
		_, err = d.cfn.ContinueUpdateRollback(ctx, &cfn.ContinueUpdateRollbackInput{StackName: &s.id, ClientRequestToken: d.token("rollback")})
	}
	if err == nil {
		s, err = d.await(ctx, s)
	}
	if err == nil && s.StackStatus != types.StackStatusUpdateRollbackComplete {
		err = d.failed(s, "Remove the cause and retry. If a resource cannot go back, first run "+
			"`aws cloudformation continue-update-rollback --stack-name "+d.record.Name+" --resources-to-skip NAME`")
	}
	return s, err
}
