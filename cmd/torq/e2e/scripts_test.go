package e2e

import (
	"fmt"
	"maps"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts drives the built binary, on the real tools. testdata/README.md describes a script's world.
func TestScripts(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/scripts", "TG="+newestTerragrunt, "ENGINE=terraform", "TF="+newestTerraform)
}

// TestMatrix runs its scripts for every Terragrunt with every engine.
func TestMatrix(t *testing.T) {
	t.Parallel()
	for _, terragrunt := range testedTerragrunts {
		for _, engine := range testedEngines {
			t.Run(fmt.Sprintf("terragrunt-%s,%s-%s", terragrunt, engine.name, engine.version), func(t *testing.T) {
				t.Parallel()
				runScripts(t, "testdata/matrix", "TG="+terragrunt, "ENGINE="+string(engine.name), "TF="+engine.version)
			})
		}
	}
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

// scriptCommands is filled by the files that define them.
var scriptCommands = map[string]scriptCommand{}

func runScripts(t *testing.T, dir string, variables ...string) {
	t.Helper()
	runScriptsWith(t, dir, map[string]scriptCommand{}, variables...)
}

func runScriptsWith(t *testing.T, dir string, commands map[string]scriptCommand, variables ...string) {
	t.Helper()
	testscript.Run(t, scriptParams(t, dir, commands, variables...))
}

func scriptParams(t *testing.T, dir string, commands map[string]scriptCommand, variables ...string) testscript.Params {
	t.Helper()
	if err := prepare(); err != nil {
		t.Fatal(err)
	}
	maps.Copy(commands, scriptCommands)
	// Setup is not given the script, so each command notes it for the clean-up.
	for name, command := range commands {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			ts.Value("background").(*background).script = ts
			command(ts, negated, args)
		}
	}
	return testscript.Params{
		Dir: dir, Cmds: commands, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			world, err := newWorld(env.WorkDir)
			env.Vars = append(append(env.Vars, world...), variables...)
			started := &background{}
			env.Values["test"], env.Values["background"] = env.T(), started
			env.Defer(func() {
				endWorld(env.WorkDir)
				started.kill()
			})
			return err
		},
	}
}

// background is the programs that a script has started with &.
type background struct{ script *testscript.TestScript }

// kill ends those that a failed script leaves. testscript would interrupt each once and wait, but an
// agent that holds a run drains until its server is back, and a stopped process takes no interrupt.
func (b *background) kill() {
	if b.script == nil {
		return
	}
	for _, cmd := range b.script.BackgroundCmds() {
		_ = cmd.Process.Kill()
	}
}
