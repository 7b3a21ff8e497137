package server

import (
	"os"

	"github.com/torq-env/torq/cmd/torq/internal/confine"
	"github.com/torq-env/torq/grain/runner"
)

// builtIn is how the built-in agent carries out runs.
type builtIn struct {
	runner *runner.Runner
	// unconfined says why a team's runs are not confined. It is empty if they are, if it takes none, and on the private local server.
	unconfined string
}

// newBuiltIn fails with a sandbox.Unsupported, rather than give blueprints the run of a team's server.
func newBuiltIn(config Config, executable string) (b builtIn, err error) {
	// Any command starts a local server, even in a team's folder while the team's server is down.
	local := config.IdleExit > 0
	if local && !config.Home.IsShared() {
		return builtIn{runner: config.Unconfined(executable)}, nil
	} else if local {
		b.runner, err = config.Confined(executable)
		return b, err
	} else if err := confine.RecordServerFiles(config.Home, config.KeyFile); err != nil {
		return b, err
	}
	switch left, _ := os.ReadDir(config.Home.Runs()); {
	case config.MaxRuns == 0:
		// It only delivers what an earlier start left.
		b.runner, _, err = config.ConfinedIfPossible(executable, !config.NoSandbox && len(left) > 0)
	case config.NoSandbox:
		b = builtIn{config.Unconfined(executable), confine.OptedOut}
	default:
		b.runner, err = config.Confined(executable)
	}
	if err != nil {
		return b, err
	}
	return b, config.Home.SetShared(!config.NoSandbox)
}
