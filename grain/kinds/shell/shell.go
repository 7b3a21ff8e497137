// Package shell is the kind of grain that runs commands, one after another in one working folder.
//
// It has no state, so its outputs are all that torq knows of what it made. The destroy commands run once for each
// distinct set of the outputs that they read.
package shell

import (
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/workspace"
)

// Kind is the kind shell.
var Kind shell

type shell struct{}

func (shell) Name() string         { return "shell" }
func (shell) Traits() grain.Traits { return 0 }
func (shell) Keys() []kind.Key     { return kind.Builtins("activities", "files") }

func (shell) Check(kind.Folder) error { return nil }

func (shell) Driver(w *workspace.Workspace) kind.Driver { return &driver{Workspace: w} }
