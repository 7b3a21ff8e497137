package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/torq-env/torq/cmd/torq/internal/home"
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

// newWorld readies a folder for a test, and returns the variables of a shell in it.
func newWorld(work string) ([]string, error) {
	samples, err := filepath.Abs("../../samples")
	if err != nil {
		return nil, err
	}
	for _, dir := range []string{"blueprints", ".cloud", ".home", ".tmp", ".bin"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(work, dir), 0o755))
	}
	// The system's folders and micromamba are all of the PATH, so that a developer's own tools play no part.
	if micromamba, missing := exec.LookPath("micromamba"); missing == nil {
		err = errors.Join(err, os.Symlink(micromamba, filepath.Join(work, ".bin", "micromamba")))
	}
	err = errors.Join(err, addCommonFiles(work), os.WriteFile(filepath.Join(work, ".gitignore"), []byte("/.*\n"), 0o644))
	return []string{
		"PATH=" + binDir + ":" + filepath.Join(work, ".bin") + ":/usr/bin:/bin",
		"HOME=" + filepath.Join(work, ".home"), "TMPDIR=" + filepath.Join(work, ".tmp"), "TZ=UTC",
		"TORQ_HOME=" + filepath.Join(work, ".torq"), "TORQ_TOOLS_DIR=" + toolsDir(), "TORQ_TOOL_SOURCES=" + toolSources,
		"CHECKPOINT_DISABLE=1", "AWS_EC2_METADATA_DISABLED=true",
		"CLOUD=" + filepath.Join(work, ".cloud"), "TF_VAR_cloud=" + filepath.Join(work, ".cloud"), "SAMPLES=" + samples,
	}, err
}

// addCommonFiles leaves alone those that the script has its own version of.
func addCommonFiles(work string) error {
	common := os.DirFS("testdata/common")
	return fs.WalkDir(common, ".", func(path string, entry fs.DirEntry, err error) error {
		target := filepath.Join(work, path)
		if _, missing := os.Stat(target); err != nil || missing == nil {
			return err
		}
		if entry.IsDir() {
			return os.Mkdir(target, 0o755)
		}
		content, err := fs.ReadFile(common, path)
		return errors.Join(err, os.WriteFile(target, content, 0o644))
	})
}

// endWorld stops the server that the test's commands started, and with it any run.
func endWorld(work string) {
	holds, _ := filepath.Glob(filepath.Join(work, ".cloud", "hold-*"))
	for _, hold := range holds {
		_ = os.Remove(hold)
	}
	h := home.Home(filepath.Join(work, ".torq"))
	eventually(func() bool {
		alive, _ := h.InUse()
		// The first signal has it wait for its runs, and the next interrupts them.
		if address, err := h.Address(); alive && err == nil {
			_ = syscall.Kill(address.PID, syscall.SIGTERM)
		}
		return !alive
	})
}

// eventually polls. Its patience only ends a test that has failed anyway.
func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}
