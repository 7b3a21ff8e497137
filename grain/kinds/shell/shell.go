// Package shell is the kind of grain that runs commands.
package shell

import (
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
)

// Kind is the kind shell.
var Kind shell

type shell struct{}

func (shell) Name() string         { return "shell" }
func (shell) Traits() grain.Traits { return 0 }
func (shell) Keys() []kind.Key     { return kind.Builtins("activities", "files") }
