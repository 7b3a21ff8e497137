package driver

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/plan"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/remotecode"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/settings"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/terragrunt"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/toolchain"
	"github.com/torq-env/torq/grain/kinds/terraform/providercache"
)

// run drives one run of a kind that ends in Terraform.
type run struct {
	toolchain.Toolchain
	providers providercache.Client
	// candidates are the folders that a Discover run takes for units.
	candidates []string
	// stacks are the folders of those that the unit depends on as a whole.
	stacks []string

	settings settings.Settings
	// access digests the credentials and settings that the run began with.
	access grain.Access
	code   *remotecode.Keeper
	// fetcher is the Terragrunt that is generating stacks, if one is, and fetchFailure the first source that it could not get.
	fetcher      atomic.Pointer[terragrunt.Unit]
	fetchFailure atomic.Pointer[error]

	// locking reads what the tools print, for the sign that Terraform holds its lock.
	locking lockWatch

	frontend frontend
	// frontendCtx outlasts the run's own context until Terraform has stopped.
	frontendCtx context.Context

	// The workspace's lock guards what follows, which the stand-in's calls and the run's own steps take turns to use.
	work *workdir
	// noWorkspace is true if an empty managed state stands in for a workspace that this run may not create.
	noWorkspace bool
	// requested is the command that the kind has been asked to run: init, plan or apply.
	requested string
	// failure is why Terraform last failed. refusal is the first call that torq itself refused, and is never cleared.
	failure, refusal error
	// lastInit and lastPlan are what the kind last called those commands with.
	lastInit, lastPlan *standin.Request
	// inputs are the values of the module's variables that the grain gives, and read the outputs of other units that it has asked for.
	inputs      map[string]json.RawMessage
	outputsRead grain.Dependencies
	files       runFiles
	// variables are the -var and -var-file options for torq's own commands, if the module needs any before a plan.
	variables standin.Flags
	// stateProviders are those that a managed state needs.
	stateProviders []string
	hosting        hostingState
	bundle         plan.Bundle
	planned        *planned
	applied        bool
	vetoed         bool
	// providerDied is true if one did so during the apply.
	providerDied bool
	// cleanups are called when the run ends, the last first.
	cleanups []func()
}
