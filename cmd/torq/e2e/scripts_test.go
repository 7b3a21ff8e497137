package e2e

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/tool/tooltest"
)

var newestTools = []string{"TG=" + newestTerragrunt, "ENGINE=terraform", "TF=" + newestTerraform}

func TestScripts(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/scripts", newestTools...)
}

func TestHeavy_Scripts(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/scripts/heavy", newestTools...)
}

// TestMatrix runs its scripts on the newest Terragrunt, with the newest Terraform and the newest OpenTofu.
func TestMatrix(t *testing.T) { runMatrix(t) }

// TestHeavy_Matrix runs them on every other pair of a tested Terragrunt and a tested engine.
func TestHeavy_Matrix(t *testing.T) { runMatrix(t) }

func runMatrix(t *testing.T) {
	t.Parallel()
	for _, terragrunt := range versionsFor(t, tool.Terragrunt) {
		for _, engine := range []tool.Name{tool.Terraform, tool.OpenTofu} {
			for _, version := range versionsFor(t, engine) {
				if tooltest.IsHeavy(t) && terragrunt == newestTerragrunt && version == tool.NewestTested(engine) {
					continue
				}
				t.Run(fmt.Sprintf("terragrunt-%s,%s-%s", terragrunt, engine, version), func(t *testing.T) {
					t.Parallel()
					runScripts(t, "testdata/matrix", "TG="+terragrunt, "ENGINE="+string(engine), "TF="+version)
				})
			}
		}
	}
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

// scriptCommands is filled by the files that define them.
var scriptCommands = map[string]scriptCommand{}

// define adds a command that cannot be negated. It takes the arguments that usage shows: NAME, [NAME] or NAME....
func define(usage string, run func(ts *testscript.TestScript, args []string)) {
	words := strings.Fields(usage)
	most := len(words) - 1
	least := most - strings.Count(usage, "[")
	scriptCommands[words[0]] = func(ts *testscript.TestScript, negated bool, args []string) {
		checkUsage(ts, !negated && len(args) >= least && (len(args) <= most || strings.Contains(usage, "...")), usage)
		run(ts, args)
	}
}

func runScripts(t *testing.T, dir string, variables ...string) {
	t.Helper()
	testscript.Run(t, scriptParams(t, dir, map[string]scriptCommand{}, variables...))
}

func scriptParams(t *testing.T, dir string, commands map[string]scriptCommand, variables ...string) testscript.Params {
	t.Helper()
	prepare(t)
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
			world, err := setUpWorkDir(env.WorkDir)
			env.Vars = append(append(env.Vars, world...), variables...)
			started := &background{}
			env.Values["test"], env.Values["background"] = env.T(), started
			env.Defer(func() {
				stopServer(env.WorkDir)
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

func TestAFailedScriptEndsThoughItsAgentHoldsARun(t *testing.T) {
	t.Parallel()
	params := scriptParams(t, "testdata/failing", map[string]scriptCommand{})
	script := &failingT{T: t}
	var ended atomic.Bool
	go func() {
		defer ended.Store(true)
		testscript.RunT(script, params)
	}()
	if !eventually(ended.Load) {
		t.Fatal("the script has not ended")
	}
	if !script.failed || !strings.Contains(script.log.String(), "the-planned-failure does not exist") {
		t.Errorf("the script did not fail at its last line:\n%s", &script.log)
	}
}

// failingT runs a script whose failure is not the test's.
type failingT struct {
	*testing.T
	failed bool
	log    strings.Builder
}

func (f *failingT) Parallel()                            {}
func (f *failingT) Verbose() bool                        { return false }
func (f *failingT) Log(args ...any)                      { fmt.Fprintln(&f.log, args...) }
func (f *failingT) Run(_ string, run func(testscript.T)) { run(f) }

func (f *failingT) FailNow() {
	f.failed = true
	runtime.Goexit()
}

var fixtureName = flag.String("write-fixture", "", "first write this version's data folder and backup as testdata/fixtures/`NAME`")

// TestFixtures checks that this version opens the data folders that earlier ones wrote.
func TestFixtures(t *testing.T) {
	t.Parallel()
	if *fixtureName != "" {
		dir, err := filepath.Abs(filepath.Join("testdata/fixtures", *fixtureName))
		must(t, err)
		t.Run("write", func(t *testing.T) { runScripts(t, "testdata/fixture_writer", "FIXTURE="+dir) })
	}
	readFixtures(t, "testdata/fixture_readers")
}

// TestHeavy_Fixtures checks that it restores their backups, on PostgreSQL too.
func TestHeavy_Fixtures(t *testing.T) {
	t.Parallel()
	readFixtures(t, "testdata/fixture_readers/heavy")
}

func readFixtures(t *testing.T, scripts string) {
	dir, err := filepath.Abs("testdata/fixtures")
	must(t, err)
	fixtures, err := os.ReadDir(dir)
	if err != nil || len(fixtures) == 0 {
		t.Fatalf("there are no fixtures: %v", err)
	}
	for _, fixture := range fixtures {
		t.Run(fixture.Name(), func(t *testing.T) {
			t.Parallel()
			runScripts(t, scripts, "FIXTURE="+filepath.Join(dir, fixture.Name()))
		})
	}
}
