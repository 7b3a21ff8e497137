// Package provision is the kind of grain that has provisioners and nothing else. The runner runs those, as it does
// for every kind.
package provision

import (
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
)

// Kind is the kind provision.
var Kind provision

type provision struct{}

func (provision) Name() string         { return "provision" }
func (provision) Traits() grain.Traits { return 0 }
func (provision) Keys() []kind.Key     { return []kind.Key{{Name: "provisioners", Required: true}} }
