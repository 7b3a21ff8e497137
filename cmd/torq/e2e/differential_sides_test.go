package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/tool/tooltest"
)

const blueprintFile = "blueprints/live.yaml"

// side is a configuration's repository, with a home and a cloud of its own.
type side struct {
	configuration
	t          *testing.T
	remote     remoteCode
	work, repo string
	environ    []string
	// binary is the engine's.
	binary     string
	terragrunt tool.Tool
	// plans are the JSON plans of torq's steps.
	plans []string
}

func newSide(t *testing.T, c configuration, remote remoteCode, environ ...string) *side {
	t.Helper()
	s := &side{configuration: c, t: t, remote: remote}
	var err error
	s.work, err = filepath.EvalSymlinks(t.TempDir())
	must(s.t, err)
	s.environ, err = setUpWorkDir(s.work)
	must(s.t, err)
	t.Cleanup(func() { stopServer(s.work) })
	s.repo = filepath.Join(s.work, "repository")

	s.binary = s.find(c.engine, tool.NewestTested(c.engine)).Path
	s.terragrunt = s.find(tool.Terragrunt, cmp.Or(*differentialTerragrunt, c.setting("terragrunt"), newestTerragrunt))
	// With one author and one date, both sides have the same commits.
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		s.environ = append(s.environ, "GIT_"+role+"_NAME=Test", "GIT_"+role+"_EMAIL=test@example.test", "GIT_"+role+"_DATE=2020-01-01T00:00:00Z")
	}
	s.environ = append(append(s.environ, environ...), "TF_CLI_CONFIG_FILE="+s.mirror())
	s.write(map[string]string{".gitignore": ".terra*\n.states\n*.tfstate*\n", blueprintFile: s.blueprint()})
	s.run("git", "init", "--quiet", "--initial-branch=trunk")
	s.run("git", "remote", "add", "origin", "https://git.example.test/infra.git")
	s.commit(c.first, "first")
	return s
}

// find also puts the tool on the side's PATH.
func (s *side) find(name tool.Name, version string) tool.Tool {
	cache, err := tool.Open(tooltest.ToolsDir(), toolSources)
	must(s.t, err)
	found, err := cache.Ensure(s.t.Context(), tool.Request{Name: name, Constraints: []string{version}, Environ: os.Environ()})
	must(s.t, err)
	must(s.t, os.Symlink(found.Path, filepath.Join(s.work, ".bin", filepath.Base(found.Path))))
	return found
}

// mirror returns the file of the side's CLI configuration.
func (s *side) mirror() string {
	text, err := mirrorOf(strings.Fields(s.setting("provider"))...)
	file := filepath.Join(s.work, ".mirror.tfrc")
	must(s.t, errors.Join(err, os.WriteFile(file, []byte(text), 0o644)))
	return file
}

func (s *side) blueprint() string {
	list := func(name string) (items string) {
		for _, setting := range s.settings[name] {
			items += strings.Replace(setting, "=", ": ", 1) + ", "
		}
		return items
	}
	kind := "kind: terragrunt, tg-version: " + s.terragrunt.Version
	spec := fmt.Sprintf("source: {path: live}, auto-approve: %t, inputs: [%s], env-vars: [%s]", !s.isGated(), list("input"), list("env"))
	if state := s.setting("state"); state != "" {
		spec += ", mode: managed, state: " + state
	}
	if s.isModule() {
		kind = "kind: " + string(s.engine)
	} else if spec += ", engine: " + string(s.engine); !s.isUnit() {
		spec += ", modules: all"
	}
	return fmt.Sprintf("spec_version: 2\ngrains:\n  live: {%s, tf-version: %s, spec: {%s}}\n", kind, tool.NewestTested(s.engine), spec)
}

func (s *side) write(files map[string]string) {
	for name, text := range files {
		if file := filepath.Join(s.repo, name); !strings.HasPrefix(name, "remote/") {
			must(s.t, os.MkdirAll(filepath.Dir(file), 0o755))
			must(s.t, os.WriteFile(file, []byte(s.remote.addresses.Replace(text)), 0o644))
		}
	}
}

// commit leaves out what the bare tools have made, which the other side lacks.
func (s *side) commit(files map[string]string, tag string) {
	s.write(files)
	names := slices.DeleteFunc(slices.Collect(maps.Keys(files)), func(name string) bool { return strings.HasPrefix(name, "remote/") })
	s.run("git", append([]string{"add", ".gitignore", blueprintFile}, names...)...)
	s.run("git", "commit", "--quiet", "--message", tag)
	s.run("git", "tag", tag)
}

// try runs a program in the repository, and fails the test unless it exits with one of the statuses.
func (s *side) try(statuses []int, program string, args ...string) (status int, stdout, stderr string) {
	s.t.Helper()
	var out, log bytes.Buffer
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.repo, s.environ, &out, &log
	if err := cmd.Run(); !slices.Contains(statuses, cmd.ProcessState.ExitCode()) {
		s.t.Fatalf("%s %s: want a status among %v, got %v\n%s%s", filepath.Base(program), strings.Join(args, " "), statuses, err, &out, &log)
	}
	return cmd.ProcessState.ExitCode(), out.String(), log.String()
}

func (s *side) run(program string, args ...string) string {
	s.t.Helper()
	_, stdout, _ := s.try([]int{0}, program, args...)
	return stdout
}

func runBare(s *side) (seen lifecycle) {
	s.environ = append(s.environ, "TG_TF_PATH="+s.binary, "TG_NON_INTERACTIVE=true", "TG_NO_COLOR=true")
	s.environ = append(s.environ, s.settings["env"]...)
	for _, input := range s.settings["input"] {
		s.environ = append(s.environ, "TF_VAR_"+input)
	}
	program, before := s.terragrunt.Path, []string{"run", "--working-dir=live", "--"}
	if s.isModule() {
		program, before = s.binary, []string{"-chdir=live"}
	} else if !s.isUnit() {
		before = slices.Insert(before, 1, "--all")
	}
	bare := func(statuses []int, args ...string) (int, string, string) {
		return s.try(statuses, program, slices.Concat(before, args, []string{"-input=false", "-no-color"})...)
	}
	apply := func(statuses []int) string {
		if s.isModule() {
			bare([]int{0}, "init")
		}
		_, _, log := bare(statuses, "apply", "-auto-approve")
		return log
	}

	apply([]int{0})
	seen.Launch = s.bareFacts()
	status, _, _ := bare([]int{0, 2}, "plan", "-detailed-exitcode")
	seen.SecondPlanDiffers = status == 2
	s.commit(s.next, "second")
	if s.setting("update-fails") == "" {
		apply([]int{0})
	} else if log := apply([]int{1}); !strings.Contains(log, s.setting("update-fails")) {
		s.t.Errorf("the bare update failed for another reason:\n%s", log)
	}
	seen.Update = s.bareFacts()
	bare([]int{0}, "destroy", "-auto-approve")
	seen.End = s.bareFacts()
	return seen
}

// aroundUnit matches all of a state's path but its unit's name. A unit whose working folder moves keeps its state in .states.
var aroundUnit = regexp.MustCompile(`^(\.states/)?live/|\.terragrunt-stack/|(\.terragrunt-cache/.*)?terraform\.tfstate$`)

func (s *side) bareFacts() facts {
	var seen facts
	must(s.t, fs.WalkDir(os.DirFS(s.repo), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "terraform.tfstate" || strings.Contains(path, "/.terraform/") {
			return err
		}
		text, err := os.ReadFile(filepath.Join(s.repo, path))
		unit, state := filepath.Clean(aroundUnit.ReplaceAllString(path, "")), s.parseState(string(text))
		for name, output := range state.Outputs {
			seen = append(seen, s.fact(unit, "output", name, output.Value))
		}
		seen = append(seen, s.resourceFacts(unit, state)...)
		return err
	}))
	return s.withCloud(seen)
}

func runInTorq(s *side) (seen lifecycle) {
	torq := torqBinary()
	launched := s.deploy(wire.Active, "start", blueprintFile, "-n", "demo")
	seen.Launch = s.torqFacts(launched)
	for _, edge := range s.settings["edge"] {
		if from, to, _ := strings.Cut(edge, " -> "); !slices.Contains(launched.Units[from].DependsOn, "live/"+to) {
			s.t.Errorf("%s depends on %q, and not on %s", from, launched.Units[from].DependsOn, to)
		}
	}
	s.remote.without(s, func() {
		status, _, _ := s.try([]int{0, 4}, torq, "env", "drift", "demo")
		seen.SecondPlanDiffers = status == 4
	})
	s.commit(s.next, "second")
	outcome := wire.Active
	if s.setting("update-fails") != "" {
		outcome = wire.Failed
	}
	updated := s.deploy(outcome, "update", "demo", blueprintFile, "--yes")
	if !strings.HasPrefix(updated.Reason, s.setting("update-fails")) {
		s.t.Errorf("the update's reason does not start with the tool's first error:\n%s", updated.Reason)
	}
	seen.Update = s.torqFacts(updated)
	s.remote.without(s, func() { s.run(torq, "env", "end", "demo") })
	seen.End = s.torqFacts(s.environment().Grains["live"])
	return seen
}

func (s *side) environment() (env wire.Environment) {
	must(s.t, json.Unmarshal([]byte(s.run(torqBinary(), "env", "get", "demo", "-o", "json")), &env))
	return env
}

// deploy runs a launch or an update to its end, through any gates.
func (s *side) deploy(want wire.EnvironmentStatus, args ...string) wire.Grain {
	s.t.Helper()
	torq := torqBinary()
	s.run(torq, slices.Concat([]string{"env"}, args, []string{"--detach"})...)
	for approved := false; ; approved = true {
		// This also returns when the environment has come to rest in another way.
		s.try([]int{0, 1}, torq, "env", "wait", "demo", "--for", string(wire.AwaitingApproval))
		if env := s.environment(); env.Status != wire.AwaitingApproval {
			if env.Status != want || approved != s.isGated() {
				s.t.Fatalf("after the %s, demo is %s (approved: %t)\n%s", args[0], env.Status, approved, s.run(torq, "env", "logs", "demo", "live"))
			}
			return env.Grains["live"]
		}
		s.run(torq, "env", "approve", "demo", "live")
	}
}

func (s *side) torqFacts(live wire.Grain) (seen facts) {
	units := live.Units
	if len(units) == 0 {
		units = map[string]wire.Grain{".": live}
	}
	for _, unit := range slices.Sorted(maps.Keys(units)) {
		grain := units[unit]
		if s.setting("provider") != "" {
			s.plans = append(s.plans, s.normalize(s.run(torqBinary(), "env", "plan", "demo", filepath.Join("live", unit), "-o", "json"), "timestamp", "id"))
		}
		state := s.parseState(s.run(torqBinary(), "env", "state", "demo", filepath.Join("live", unit)))
		seen = append(seen, s.resourceFacts(unit, state)...)
		for name, output := range state.Outputs {
			seen = append(seen, s.fact(unit, "output", name, output.Value))
			if shown := grain.Outputs[name]; grain.Status != wire.GrainFailed && s.fact(unit, "output", name, shown) != seen[len(seen)-1] {
				s.t.Errorf("torq shows %s, but the state has: %s", shown, seen[len(seen)-1])
			}
		}
	}
	return s.withCloud(seen)
}

type comparedState struct {
	Outputs   map[string]struct{ Value json.RawMessage }
	Resources []struct {
		Module, Mode, Type, Name string
		Instances                []struct {
			Key        json.RawMessage `json:"index_key"`
			Status     string
			Attributes map[string]json.RawMessage
		}
	}
}

func (s *side) parseState(text string) (state comparedState) {
	must(s.t, json.Unmarshal([]byte(text), &state))
	return state
}

func (s *side) resourceFacts(unit string, state comparedState) (seen facts) {
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			// It is random.
			delete(instance.Attributes, "id")
			attributes, err := json.Marshal(instance.Attributes)
			must(s.t, err)
			address := fmt.Sprintf("%s/%s.%s.%s[%s]%s", resource.Module, resource.Mode, resource.Type, resource.Name, instance.Key, instance.Status)
			seen = append(seen, s.fact(unit, "resource", address, json.RawMessage(s.normalize(string(attributes)))))
		}
	}
	return seen
}

// normalize indents JSON, and leaves out the members that differ from one deployment to the next.
func (s *side) normalize(text string, also ...string) string {
	var drop func(value json.RawMessage) json.RawMessage
	drop = func(value json.RawMessage) json.RawMessage {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		if json.Unmarshal(value, &members) == nil && members != nil {
			for name, member := range members {
				if members[name] = drop(member); slices.Contains(append(strings.Fields(s.setting("varies")), also...), name) {
					delete(members, name)
				}
			}
			value, _ = json.Marshal(members)
		} else if json.Unmarshal(value, &items) == nil && items != nil {
			for i := range items {
				items[i] = drop(items[i])
			}
			value, _ = json.Marshal(items)
		}
		return value
	}
	var plan struct {
		Relevant []json.RawMessage `json:"relevant_attributes"`
	}
	var indented bytes.Buffer
	if must(s.t, json.Unmarshal([]byte(text), &plan)); len(plan.Relevant) > 1 {
		// Terraform lists them in no order.
		also = append(also, "relevant_attributes")
	}
	must(s.t, json.Indent(&indented, drop(json.RawMessage(text)), "", " "))
	return strings.ReplaceAll(indented.String(), s.work, "$WORK")
}

func (s *side) fact(unit, kind, name string, value json.RawMessage) string {
	var compact bytes.Buffer
	must(s.t, json.Compact(&compact, value))
	return fmt.Sprintf("%s %s %s = %s", unit, kind, name, strings.ReplaceAll(compact.String(), s.work, "$WORK"))
}

func (s *side) withCloud(seen facts) facts {
	files, _ := filepath.Glob(filepath.Join(s.work, ".cloud", "*"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(s.t, err)
		seen = append(seen, fmt.Sprintf("cloud %s = %s", filepath.Base(file), strings.Join(strings.Fields(string(text)), " ")))
	}
	slices.Sort(seen)
	return seen
}

// remoteCode is a git repository, which is also the folder of the web server.
type remoteCode struct {
	dir       string
	addresses *strings.Replacer
}

func serveRemoteCode(t *testing.T, c configuration) remoteCode {
	t.Helper()
	repo := gittest.New(t)
	web := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(repo.Dir, ".git"))))
	t.Cleanup(web.Close)
	remote := remoteCode{repo.Dir, strings.NewReplacer("@GIT@", "git::file://"+repo.Dir, "@WEB@", web.URL)}
	for i, version := range []map[string]string{c.first, c.next} {
		files, tag := map[string]string{}, fmt.Sprint("v", i+1)
		for name, text := range version {
			if name, isRemote := strings.CutPrefix(name, "remote/"); isRemote {
				files[name] = remote.addresses.Replace(text)
			}
		}
		if len(files) > 0 {
			repo.Commit(files)
			repo.Git("tag", tag)
			repo.Git("archive", "--output=.git/"+tag+".zip", tag)
		}
	}
	return remote
}

// without takes the code away for a step that must use torq's copy, as the bare tools use their caches.
func (r remoteCode) without(s *side, step func()) {
	must(s.t, os.Rename(r.dir, r.dir+"-away"))
	step()
	must(s.t, os.Rename(r.dir+"-away", r.dir))
}
