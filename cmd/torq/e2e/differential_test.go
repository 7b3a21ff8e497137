package e2e

import (
	stdcmp "cmp"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/torq-env/torq/grain/tool"
)

// Each file of testdata/differential is a repository whose grain is the folder live. That is a module if it has only .tf files,
// a unit if it has a terragrunt.hcl, and otherwise many units. Files below next/ replace the others for the update.
//
// Files below remote/ are version 1 of somebody else's code, and next/remote/ makes version 2. @GIT@ stands for its repository,
// with the tags v1 and v2, and @WEB@ for a server with v1.zip and v2.zip.
//
// The text before the files has comments, and these lines:
//
//	launch: FACT, update: FACT, end: FACT  A fact that the step must leave; see facts
//	second-plan: differs                   The plan after the launch has changes
//	update-fails: TEXT                     The update fails, and the tool's first error starts so
//	gate: yes                              Each of torq's plans waits for approval, and so another run applies it
//	edge: UNIT -> UNIT                     An edge that torq must know, since an order may be right by luck
//	env: NAME=VALUE, input: NAME=VALUE     A variable of the environment, or of the module
//	terragrunt: VERSION, engine: opentofu  Other tools than the newest Terragrunt and Terraform. Each engine named takes a turn
//	provider: NAME...                      The mirror has those providers
//	cloud: aws, cloud: kubernetes          moto, or kube-apiserver, is running
//	varies: NAME...                        Attributes that differ from one deployment to the next, at any depth
//	state: adopt                           The grain's setting. Teardown still destroys

var differentialTerragrunt = flag.String("differential-terragrunt", "", "the `version`, in the cache or on PATH, for TestDifferential")

// TestDifferential takes each configuration through its life with the bare tools, and with torq. One with providers goes through
// torq twice, with and without their host, and the JSON plans of the two must be equal.
func TestDifferential(t *testing.T) { runDifferential(t, "testdata/differential") }

func TestHeavy_Differential(t *testing.T) { runDifferential(t, "testdata/differential/heavy") }

func runDifferential(t *testing.T, dir string) {
	t.Parallel()
	prepare(t)
	files, _ := filepath.Glob(filepath.Join(dir, "*.txtar"))
	if len(files) == 0 {
		t.Fatalf("%s has no configurations", dir)
	}
	for _, file := range files {
		c := readConfiguration(t, file)
		for _, engine := range strings.Fields(stdcmp.Or(c.setting("engine"), string(tool.Terraform))) {
			t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar")+"/"+engine, func(t *testing.T) {
				t.Parallel()
				c := c
				c.engine = tool.Name(engine)
				c.compareSides(t)
			})
		}
	}
}

func (c configuration) compareSides(t *testing.T) {
	remote, cloud := serveRemoteCode(t, c), serveCloud(t, c)
	bare := runBare(newSide(t, c, remote, cloud...))
	c.checkNotVacuous(t, bare)
	live := func(host string) []string {
		s := newSide(t, c, remote, append(cloud, "TORQ_PROVIDER_HOST="+host)...)
		if diff := cmp.Diff(bare, runInTorq(s)); diff != "" {
			t.Errorf("with the provider host %s, torq differs from the bare tools (-bare +torq):\n%s", host, diff)
		}
		log := s.run(torqBinary(), "env", "logs", "demo")
		hosted, plain := strings.Contains(log, "torq hosts the providers"), strings.Contains(log, "the providers are not hosted")
		if c.setting("provider") != "" && (hosted != (host == "on") || plain == hosted) {
			t.Errorf("with the provider host %s, the log is:\n%s", host, log)
		}
		return s.plans
	}
	if hosted := live("on"); c.setting("provider") != "" {
		if diff := cmp.Diff(live("off"), hosted); diff != "" || len(hosted) < 3 {
			t.Errorf("of %d plans, the provider host changes these (-off +on):\n%s", len(hosted), diff)
		}
	}
}

// lifecycle is what one side has seen at each step.
type lifecycle struct {
	Launch, Update, End facts
	SecondPlanDiffers   bool
}

// facts are sorted lines: "UNIT output NAME = JSON", "UNIT resource ADDRESS = JSON", and "cloud FILE = TEXT" for each file
// in $CLOUD. A grain of one module has the unit ".".
type facts []string

func (f facts) have(kind string) bool {
	return slices.ContainsFunc(f, func(fact string) bool { return strings.Fields(fact)[1] == kind })
}

type configuration struct {
	settings map[string][]string
	engine   tool.Name
	// first and next are the files of the launch, and those that the update replaces.
	first, next map[string]string
}

func readConfiguration(t *testing.T, file string) configuration {
	t.Helper()
	text, err := os.ReadFile(file)
	must(t, err)
	archive := txtar.Parse(text)
	c := configuration{settings: map[string][]string{}, first: map[string]string{}, next: map[string]string{}}
	known := strings.Fields("launch update end second-plan update-fails gate edge env input terragrunt engine provider cloud varies state")
	for line := range strings.Lines(string(archive.Comment)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if slices.Contains(known, name) {
			c.settings[name] = append(c.settings[name], value)
		} else if name != "" && name[0] != '#' {
			t.Fatalf("unknown setting %q", name)
		}
	}
	for _, file := range archive.Files {
		if name, later := strings.CutPrefix(file.Name, "next/"); later {
			c.next[name] = string(file.Data)
		} else {
			c.first[name] = string(file.Data)
		}
	}
	return c
}

func (c configuration) setting(name string) string { return strings.Join(c.settings[name], " ") }

func (c configuration) has(file string) bool {
	_, found := c.first[file]
	return found
}

func (c configuration) isGated() bool  { return c.setting("gate") == "yes" }
func (c configuration) isUnit() bool   { return c.has("live/terragrunt.hcl") }
func (c configuration) isModule() bool { return !c.isUnit() && c.has("live/main.tf") }

// checkNotVacuous fails if the two sides could agree only because nothing happened.
func (c configuration) checkNotVacuous(t *testing.T, bare lifecycle) {
	t.Helper()
	for step, seen := range map[string]facts{"launch": bare.Launch, "update": bare.Update, "end": bare.End} {
		if lives := step != "end"; seen.have("resource") != lives || seen.have("output") != lives {
			t.Errorf("outputs and resources must exist until the end, and no longer; the bare %s left %q", step, seen)
		} else if lives && len(c.settings[step]) == 0 {
			t.Errorf("the configuration names no fact of the %s", step)
		}
		for _, fact := range c.settings[step] {
			if !slices.Contains(seen, fact) {
				t.Errorf("the bare %s lacks the fact\n%s\namong\n%s", step, fact, strings.Join(seen, "\n"))
			}
		}
	}
	if slices.Equal(bare.Launch, bare.Update) {
		t.Error("the bare update changed nothing")
	}
	if bare.SecondPlanDiffers != (c.setting("second-plan") == "differs") {
		t.Errorf("the bare second plan has changes: %t", bare.SecondPlanDiffers)
	}
}

// serveCloud runs the configuration's cloud until the test ends, and returns the variables that lead to it. The sides take turns in it.
func serveCloud(t *testing.T, c configuration) (environ []string) {
	t.Helper()
	switch c.setting("cloud") {
	case "aws":
		for name, value := range serveMoto(t) {
			environ = append(environ, name+"="+value)
		}
	case "kubernetes":
		environ = append(environ, "KUBE_CONFIG_PATH="+serveKubernetes(t).config)
	}
	return environ
}
