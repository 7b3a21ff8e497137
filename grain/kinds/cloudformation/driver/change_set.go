package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/awslogin"
	"github.com/torq-env/torq/grain/kinds/cloudformation"
)

type pendingChangeSet struct {
	id, stackID string
}

// errNoChanges is how CloudFormation refuses a change set that would do nothing.
var errNoChanges = errors.New("the stack is up to date")

func saysNoChanges(reason string) bool {
	return strings.Contains(reason, "didn't contain changes") || strings.Contains(reason, "No updates are to be performed")
}

// changeSetPrefix begins the name of each of the grain's change sets, and of no other's.
func (d *driver) changeSetPrefix() string { return tokenPrefix + d.Instance + "-" }

// makeChangeSet leaves a change set in d.pending, ready to be executed, or returns errNoChanges.
func (d *driver) makeChangeSet(ctx context.Context, s stack) error {
	// By name, which is all that a new stack has. The answer says which stack that was.
	request := &cfn.CreateChangeSetInput{
		StackName: &d.record.Name, ChangeSetName: new(d.changeSetPrefix() + d.ID), ChangeSetType: types.ChangeSetTypeUpdate,
		Description: new("Planned by torq for the environment " + d.EnvID), Parameters: d.template.values,
		Capabilities: []types.Capability{
			types.CapabilityCapabilityIam, types.CapabilityCapabilityNamedIam, types.CapabilityCapabilityAutoExpand,
		},
	}
	if s.relation == absent {
		request.ChangeSetType = types.ChangeSetTypeCreate
	}
	release, err := d.attachTemplate(ctx, request)
	defer release()
	if err != nil {
		return err
	}
	// CloudFormation refuses these two options for some templates that it can deploy without them.
	if slices.ContainsFunc(d.template.Resources, cloudformation.Resource.IsStack) {
		request.IncludeNestedStacks = new(true)
	}
	if s.drifted() {
		request.DeploymentMode = types.DeploymentModeRevertDrift
	}
	for {
		err := d.requestChangeSet(ctx, s, request)
		switch {
		case err == nil || errors.Is(err, errNoChanges) || ctx.Err() != nil || awslogin.IsTransient(err):
			return err
		case request.DeploymentMode != "":
			d.Note("planning again, without reverting the drift, after: %s", awslogin.Explain(err))
			request.DeploymentMode = ""
		case request.IncludeNestedStacks != nil && strings.Contains(strings.ToLower(err.Error()), "nested"):
			d.Note("planning again, without the changes inside the nested stacks, after: %s", awslogin.Explain(err))
			request.IncludeNestedStacks = nil
		default:
			return err
		}
		if err := d.discardPending(ctx); err != nil {
			return err
		}
		request.ChangeSetName = new(*request.ChangeSetName + "-again")
	}
}

func (d *driver) requestChangeSet(ctx context.Context, s stack, request *cfn.CreateChangeSetInput) error {
	request.ClientToken = request.ChangeSetName
	made, err := d.cfn.CreateChangeSet(ctx, request)
	if err != nil && saysNoChanges(err.Error()) {
		return errNoChanges
	} else if err != nil {
		return err
	}
	d.pending = pendingChangeSet{aws.ToString(made.Id), aws.ToString(made.StackId)}
	if s.relation != absent && d.pending.stackID != s.id {
		return fmt.Errorf("another stack has taken the name %s during the plan", d.record.Name)
	} else if s.relation != owned {
		d.record.Planned = d.pending.stackID
		if s.relation == absent {
			d.ledger.Objects = []grain.Object{{Address: d.stackAddress(), ID: d.pending.stackID}}
		}
		if err := d.ledger.Reserve(ctx); err != nil {
			return err
		}
	}
	return poll(ctx, func() (bool, error) {
		found, err := d.cfn.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: made.Id})
		switch {
		case err != nil:
			return false, err
		case found.Status == types.ChangeSetStatusCreatePending || found.Status == types.ChangeSetStatusCreateInProgress:
			return false, nil
		case found.Status == types.ChangeSetStatusCreateComplete:
			return true, nil
		case saysNoChanges(aws.ToString(found.StatusReason)):
			return true, errNoChanges
		}
		reason := cmp.Or(aws.ToString(found.StatusReason), string(found.Status))
		return true, fmt.Errorf("CloudFormation refuses the change set: %s%s", reason, d.failedValidations(ctx))
	})
}

// failedValidations adds what a change set's reason leaves out. Not every role may ask for that.
func (d *driver) failedValidations(ctx context.Context) (lines string) {
	found, err := d.cfn.DescribeEvents(ctx, &cfn.DescribeEventsInput{
		StackName: &d.pending.stackID, ChangeSetName: &d.pending.id, Filters: &types.EventFilter{FailedEvents: new(true)},
	}, func(o *cfn.Options) { o.RetryMaxAttempts = 1 })
	if err != nil {
		return ""
	}
	for _, e := range found.OperationEvents {
		if e.ValidationStatusReason != nil {
			lines += fmt.Sprintf("\n%s: %s", aws.ToString(cmp.Or(e.ValidationPath, e.LogicalResourceId)), *e.ValidationStatusReason)
		}
	}
	return lines
}

// readChanges lists a change set's changes, and those of its nested stacks under PARENT/NAME.
func (d *driver) readChanges(ctx context.Context, changeSetID, path string) (all []types.ResourceChange, err error) {
	changes, err := d.listChanges(ctx, changeSetID, false)
	if err != nil {
		return nil, err
	}
	// Asked for the values, CloudFormation may leave out a change whose value it does not know yet. So that answer only
	// adds to the plain one.
	valued, err := d.listChanges(ctx, changeSetID, true)
	if err != nil {
		d.Note("the plan lacks the properties' values: %s", awslogin.Explain(err))
	}
	for _, change := range changes {
		name := aws.ToString(change.LogicalResourceId)
		if at := slices.IndexFunc(valued, func(v types.ResourceChange) bool { return aws.ToString(v.LogicalResourceId) == name }); at >= 0 {
			change.Details = slices.Concat(valued[at].Details, change.Details)
			change.BeforeContext, change.AfterContext = valued[at].BeforeContext, valued[at].AfterContext
		}
		change.LogicalResourceId = new(path + name)
		all = append(all, change)
		if change.ChangeSetId != nil {
			inner, err := d.readChanges(ctx, *change.ChangeSetId, path+name+"/")
			if err != nil {
				return nil, err
			}
			all = append(all, inner...)
		}
	}
	return all, nil
}

func (d *driver) listChanges(ctx context.Context, changeSetID string, withValues bool) (changes []types.ResourceChange, err error) {
	request := &cfn.DescribeChangeSetInput{ChangeSetName: &changeSetID, IncludePropertyValues: &withValues}
	for {
		page, err := d.cfn.DescribeChangeSet(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, change := range page.Changes {
			if change.ResourceChange != nil {
				changes = append(changes, *change.ResourceChange)
			}
		}
		if request.NextToken = page.NextToken; aws.ToString(page.NextToken) == "" {
			return changes, nil
		}
	}
}

// ownChangeSets lists the ids of those that the grain's plans have left on a stack.
func (d *driver) ownChangeSets(ctx context.Context, s stack) (ids []string, err error) {
	for pages := cfn.NewListChangeSetsPaginator(d.cfn, &cfn.ListChangeSetsInput{StackName: &s.id}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, set := range page.Summaries {
			executed := strings.HasPrefix(string(set.ExecutionStatus), "EXECUTE_")
			if aws.ToString(set.StackId) == s.id && strings.HasPrefix(aws.ToString(set.ChangeSetName), d.changeSetPrefix()) && !executed {
				ids = append(ids, aws.ToString(set.ChangeSetId))
			}
		}
	}
	return ids, nil
}

// sweep removes what the grain's earlier plans have left: their change sets, and a placeholder. It returns what remains.
func (d *driver) sweep(ctx context.Context, s stack) (stack, error) {
	if s.relation == absent {
		return s, nil
	}
	ids, err := d.ownChangeSets(ctx, s)
	for _, id := range ids {
		err = cmp.Or(err, d.deleteChangeSet(ctx, id))
	}
	if err != nil || s.relation != placeholder {
		return s, err
	} else if _, err := d.cfn.DeleteStack(ctx, &cfn.DeleteStackInput{StackName: &s.id}); err != nil {
		return s, err
	}
	return stack{}, d.awaitGone(ctx, s.id)
}

// awaitGone waits for the deletion of a stack whose events are of no interest.
func (d *driver) awaitGone(ctx context.Context, stackID string) error {
	return poll(ctx, func() (bool, error) {
		now, err := d.describe(ctx, stackID)
		if now.StackStatus == types.StackStatusDeleteFailed {
			err = fmt.Errorf("the stack %s could not be deleted: %s", stackID, aws.ToString(now.StackStatusReason))
		}
		return now.relation == absent, err
	})
}

// deleteChangeSet waits for one that is still being made, since CloudFormation deletes none before that is over.
// It also waits for the deletion, which takes a while where that removes the placeholders of nested stacks.
func (d *driver) deleteChangeSet(ctx context.Context, id string) error {
	asked := false
	return poll(ctx, func() (bool, error) {
		found, err := d.cfn.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: &id})
		switch {
		case err != nil:
		case inProgress(string(found.Status)) || strings.HasSuffix(string(found.Status), "_PENDING"):
			return false, nil
		case !asked && found.Status != types.ChangeSetStatusDeleteComplete:
			asked = true
			_, err = d.cfn.DeleteChangeSet(ctx, &cfn.DeleteChangeSetInput{ChangeSetName: &id})
			if err == nil && aws.ToBool(found.IncludeNestedStacks) {
				return false, nil
			}
		}
		if isMissing(err) {
			err = nil
		}
		return true, err
	})
}

// discardPending removes the run's own change set, with its placeholder.
func (d *driver) discardPending(ctx context.Context) error {
	pending := d.pending
	if pending.id == "" {
		return nil
	}
	d.pending = pendingChangeSet{}
	s, err := d.describe(ctx, pending.stackID)
	if err != nil {
		return err
	} else if s.relation != placeholder {
		return d.deleteChangeSet(ctx, pending.id)
	}
	if _, err = d.sweep(ctx, s); err == nil {
		d.ledger.Objects = nil
	}
	return err
}
