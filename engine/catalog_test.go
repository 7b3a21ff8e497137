package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

var mia = as("mia", access.Member)

func TestABrokenBlueprintIsListedAndHidesNoOther(t *testing.T) {
	s := parallelServer(t)
	repo, commit := s.newRepo("v1", map[string]string{
		"blueprints/web.yaml": blueprintOf(published, module("app", "")), "blueprints/web.yml": single,
		"blueprints/broken.yaml": "spec_version: 2\ngrains: [", "blueprints/huge.yaml": strings.Repeat("#", 2<<20),
		"blueprints/chart.yaml": blueprintOf("", declare("a", "argocd", "", "source: {path: .}")),
		"blueprints/notes.md":   "", "blueprints/.hidden.yaml": single, "blueprints/old/web.yaml": single, "other.yaml": single,
	})
	equal(t, s.connect("infra", repo).Blueprints, 5)
	var got []string
	for _, b := range s.catalog() {
		equal(t, b.Commit, commit)
		got = append(got, fmt.Sprint(b.Name, " ", b.Valid, " ", b.Published, " ", len(b.Diagnostics) > 0))
	}
	equal(t, got, []string{"broken false false true", "chart false false true", "huge false false true", "web.yml true false false", "web true true false"})
	failsWith(t, s.tryLaunch(alice, envs.Launch{Blueprint: "broken"}), fault.ErrInvalid, "blueprints/broken.yaml:")
	failsWith(t, s.tryLaunch(alice, envs.Launch{Blueprint: "wbe"}), fault.ErrNotFound, `no blueprint "wbe"`)
	view := s.start(mia, envs.Launch{Blueprint: "web"}).view()
	equal(t, []string{view.Repository, view.Commit, view.Owner, view.Grains[0].Commit}, []string{"infra", commit, "mia", commit})
}

func TestANameInTwoRepositoriesNeedsOneNamed(t *testing.T) {
	s := parallelServer(t)
	for _, name := range []string{"one", "two"} {
		repo, _ := s.newRepo(name, map[string]string{"blueprints/web.yaml": single})
		s.connect(name, repo)
	}
	failsWith(t, s.tryLaunch(alice, envs.Launch{Blueprint: "web"}), fault.ErrInvalid, "one, two")
	s.start(alice, envs.Launch{Blueprint: "web", Repository: "two"})
	equal(t, s.claim(grain.Deploy, "app").version(), "two")
}

func TestAMemberLaunchesOnlyWhatIsPublishedAtTheLastSync(t *testing.T) {
	s := parallelServer(t)
	repo, commit := s.newInfra("v1", map[string]string{
		"blueprints/web.yaml": blueprintOf(published, module("app", "")), "blueprints/draft.yaml": single,
	})
	publish := func(name string, yes bool) {
		check(t, errOf(s.Catalog.ChangePolicy(t.Context(), alice, catalog.BlueprintRef{Name: name}, catalog.PolicyChange{Published: &yes})))
	}
	failsWith(t, s.tryLaunch(mia, envs.Launch{Blueprint: "draft"}), fault.ErrNotFound, "no published blueprint")
	// From here on she sees it, as an environment's blueprint.
	s.start(alice, envs.Launch{Blueprint: "draft"})
	for _, launch := range []envs.Launch{
		{Blueprint: "draft"}, {Blueprint: "web", Branch: "main"}, {Blueprint: "web", Commit: commit},
		{Blueprint: "web", Snapshots: map[string]string{"infra": s.snapshot}},
	} {
		failsWith(t, s.tryLaunch(mia, launch), fault.ErrForbidden, "developer")
		s.start(as("dev", access.Developer), launch)
	}
	publish("draft", true)
	publish("web", false)
	repo.Commit(map[string]string{"module/main.tf": "v2"})
	check(t, s.sync())
	s.start(mia, envs.Launch{Blueprint: "draft"})
	failsWith(t, s.tryLaunch(mia, envs.Launch{Blueprint: "web"}), fault.ErrForbidden, "not published")
}

func TestMembersSeeWhatIsPublishedOrWasLaunched(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	open := blueprintOf(published, module("app", ""))
	repo, _ := s.newRepo("v1", map[string]string{
		"blueprints/a.yaml": single, "blueprints/b.yaml": open, "blueprints/c.yaml": single, "blueprints/d.yaml": single, "blueprints/e.yaml": open, "blueprints/f.yaml": single,
	})
	other, _ := s.newRepo("v1", map[string]string{"blueprints/b.yaml": single})
	s.connect("infra", repo)
	s.connect("secret", other)
	s.start(alice, envs.Launch{Blueprint: "d"}).end(teardown.End{})
	// A file of the same name is another blueprint.
	s.launch(single, func(l *envs.Launch) { l.Blueprint = "c" })
	for _, caller := range []access.Caller{mia, as("vic", access.Viewer)} {
		var pages []string
		for cursor, more := "", true; more; more = cursor != "" {
			page := must(s.Catalog.Blueprints(ctx, caller, "", cursor, 1))(t)
			pages, cursor = append(pages, page.Items[0].Name), page.Next
		}
		equal(t, pages, []string{"b", "d", "e"})
		equal(t, must(s.Catalog.Blueprint(ctx, caller, catalog.BlueprintRef{Name: "b"}))(t).Repository, "infra")
		for _, repository := range []string{"", "infra"} {
			hidden := errOf(s.Catalog.Blueprint(ctx, caller, catalog.BlueprintRef{Name: "a", Repository: repository}))
			missing := errOf(s.Catalog.Blueprint(ctx, caller, catalog.BlueprintRef{Name: "z", Repository: repository}))
			failsWith(t, hidden, fault.ErrNotFound, strings.Replace(missing.Error(), `"z"`, `"a"`, 1))
		}
		failsWith(t, errOf(s.Catalog.BlueprintIcon(ctx, caller, catalog.BlueprintRef{Name: "a"})), fault.ErrNotFound, "no published blueprint")
	}
	equal(t, len(s.catalog()), 7)
}

func TestAPolicyBeatsTheBlueprintsOwnLimits(t *testing.T) {
	s := parallelServer(t)
	s.newInfra("v1", map[string]string{"blueprints/web.yaml": blueprintOf("duration: {default: 3h, max: 7d}", module("app", ""))})
	change := func(c catalog.PolicyChange) error {
		return errOf(s.Catalog.ChangePolicy(t.Context(), alice, catalog.BlueprintRef{Name: "web"}, c))
	}
	failsWith(t, change(catalog.PolicyChange{DefaultDuration: new("2d"), MaxDuration: new("1d")}), fault.ErrInvalid, "past the longest")
	failsWith(t, change(catalog.PolicyChange{DefaultDuration: new("8d")}), fault.ErrInvalid, "past the longest, 7d")
	failsWith(t, change(catalog.PolicyChange{MaxEnvironments: new(-1)}), fault.ErrInvalid, "below 0")
	check(t, change(catalog.PolicyChange{MaxDuration: new("1h"), MaxEnvironments: new(1)}))

	for _, launch := range []envs.Launch{{Blueprint: "web", Duration: "2h"}, {Blueprint: "web", NoExpiry: true}, {Blueprint: "web", Duration: "2h", Branch: "main"}} {
		failsWith(t, s.tryLaunch(alice, launch), fault.ErrInvalid, "1h at most")
	}
	first := s.start(alice, envs.Launch{Blueprint: "web"})
	equal(t, first.view().ExpiresAt, epoch.Add(time.Hour))
	failsWith(t, first.extend("1m"), fault.ErrRefused, "longest duration")
	failsWith(t, s.tryLaunch(alice, envs.Launch{Blueprint: "web"}), fault.ErrRefused, "limit of live environments (1)")

	first.end(teardown.End{})
	s.limit(spaces.LimitsChange{MaxDuration: new("4h")})
	failsWith(t, change(catalog.PolicyChange{MaxDuration: new("5h")}), fault.ErrInvalid, "past the space's longest duration, 4h")
	check(t, change(catalog.PolicyChange{MaxDuration: new("")}))
	equal(t, s.start(alice, envs.Launch{Blueprint: "web"}).view().ExpiresAt, epoch.Add(3*time.Hour))
}

func TestLaunchesThatRaceStayWithinTheLimit(t *testing.T) {
	s := parallelServer(t)
	s.newInfra("v1", map[string]string{"blueprints/web.yaml": single})
	check(t, errOf(s.Catalog.ChangePolicy(t.Context(), alice, catalog.BlueprintRef{Name: "web"}, catalog.PolicyChange{MaxEnvironments: new(2)})))
	together(t, 10, fault.ErrRefused, "limit", func(int) error { return s.tryLaunch(alice, envs.Launch{Blueprint: "web"}) })
	equal(t, s.catalog()[0].LiveEnvironments, 2)
}

func TestTheCatalogShowsNoSensitiveDefault(t *testing.T) {
	s := parallelServer(t)
	const inputs = "inputs: {password: {sensitive: true, default: open-sesame}, on: {type: agent}, size: {}}\ninstructions: {source: {path: use.md}}"
	s.newInfra("v1", map[string]string{
		"blueprints/web.yaml": blueprintOf(inputs, module("app", "")), "blueprints/broken.yaml": inputs + "\n[", "use.md": "# Use it",
	})
	for _, name := range []string{"web", "broken"} {
		check(t, errOf(s.Catalog.ChangePolicy(t.Context(), alice, catalog.BlueprintRef{Name: name}, catalog.PolicyChange{Published: new(true)})))
		b := must(s.Catalog.Blueprint(t.Context(), mia, catalog.BlueprintRef{Name: name}))(t)
		equal(t, strings.Contains(fmt.Sprintf("%s %+v %+v", b.Text, b.Inputs, b.Diagnostics), "open-sesame"), false)
		if name == "web" {
			contains(t, b.Text, "default: ***")
			equal(t, b.Instructions, "# Use it")
			equal(t, []bool{b.Inputs[0].Required, b.Inputs[0].Default == nil, b.Inputs[1].Required, b.Inputs[2].Required}, []bool{false, true, false, true})
			equal(t, b.Inputs[1].AllowedValues, []string{agents.Local})
		}
	}
}

func TestTheCatalogIsPagedAcrossRepositoriesAndPastHiddenBlueprints(t *testing.T) {
	s := newServer(t)
	open, hidden := blueprintOf(published, module("app", "")), blueprintOf("", module("app", ""))
	files := map[string]string{"blueprints/a.yaml": open, "blueprints/a-b.yaml": open, "blueprints/ab.yaml": open, "blueprints/z.yaml": open}
	for _, name := range strings.Fields("b c d e f") {
		files["blueprints/"+name+".yaml"] = hidden
	}
	repo, _ := s.newRepo("1", files)
	s.connect("one", repo)
	s.connect("two", repo)
	for _, limit := range []int{1, 3, 100} {
		var keys []string
		for _, listed := range s.catalogAs(mia, limit) {
			keys = append(keys, listed.Name+"/"+listed.Repository)
		}
		equal(t, strings.Join(keys, " "), "a-b/one a-b/two a/one a/two ab/one ab/two z/one z/two")
	}
}

func TestAListShowsWhatTheLastSyncChanged(t *testing.T) {
	s := newServer(t)
	describing := func(text string) string { return blueprintOf("description: "+text, module("app", "")) }
	repo, _ := s.newInfra("1", map[string]string{"blueprints/a.yaml": describing("old"), "blueprints/b.yaml": describing("same")})
	equal(t, s.catalog()[0].Description, "old")
	commit := repo.Commit(map[string]string{"blueprints/a.yaml": describing("new")})
	check(t, s.sync())
	listed := s.catalog()
	equal(t, []string{listed[0].Description, listed[1].Description, listed[1].Commit}, []string{"new", "same", commit})
}
