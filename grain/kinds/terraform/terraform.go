// Package terraform has the kinds that end in Terraform or OpenTofu: terraform, opentofu and terragrunt.
package terraform

import (
	"errors"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
)

// Kind is one of the three.
type Kind string

// The kinds. The first two also name the engine under Terragrunt.
const (
	Terraform  Kind = "terraform"
	OpenTofu   Kind = "opentofu"
	Terragrunt Kind = "terragrunt"
)

// The hooks, in the order in which they can run.
const (
	PreInit    = "pre-tf-init"
	PostPlan   = "post-tf-plan"
	PreDestroy = "pre-tf-destroy"
)

// Name implements kind.Kind.
func (k Kind) Name() string { return string(k) }

// Traits implements kind.Kind.
func (k Kind) Traits() grain.Traits {
	traits := grain.HasSource | grain.Plans | grain.Rerunnable | grain.DetectsDrift | grain.TerraformState
	if k == Terragrunt {
		traits |= grain.ReadsUpstream
	}
	return traits
}

var sharedKeys = kind.Builtins(
	"tf-version", "version", "state", "workspace", "tfvars-files", "backend", "backend-config", "provisioner-id",
	"target-resource", "command-options", "binary", "provider-overrides", "scripts", PreInit, PostPlan, PreDestroy,
)

// Keys implements kind.Kind. A bare module lists Terragrunt's keys too, so as to refuse them.
func (k Kind) Keys() []kind.Key {
	if k == Terragrunt {
		return append(kind.Builtins("tg-version", "modules", "engine"), sharedKeys...)
	}
	return append([]kind.Key{
		{Name: "tg-version", Check: only("", "tg-version is only for grains of kind terragrunt")},
		{Name: "modules", Check: only("one", "modules: all is only for grains of kind terragrunt")},
		{Name: "engine", Default: k.Name(), Check: only(k.Name(), "engine is only for grains of kind terragrunt; this one runs "+k.Name())},
	}, sharedKeys...)
}

func only(allowed, refusal string) func(string) error {
	return func(text string) error {
		if text != allowed {
			return errors.New(refusal)
		}
		return nil
	}
}
