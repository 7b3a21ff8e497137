package engine_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/source"
)

func from(name, dependsOn, source string) string {
	return declare(name, "terraform", dependsOn, "source: {"+source+"}")
}

func TestSourcesArePinnedAtLaunchAndOutliveTheirRepository(t *testing.T) {
	s := parallelServer(t)
	repo, first := s.newRepo("v1", nil)
	repo.Git("tag", "-a", "-m", "", "old")
	repo.Commit(map[string]string{"module/main.tf": "v2"})
	remote := gittest.ServeHTTPS(t).Remote(repo)
	check(t, errOf(s.Catalog.AddRepository(t.Context(), alice, infraAt(remote))))
	repo.Commit(map[string]string{"module/main.tf": "v3"})

	env := s.launch(blueprintOf("",
		from("synced", "", "store: infra, path: module"),
		from("branch", "synced", "store: infra, path: module, branch: main"),
		from("tag", "branch", "store: infra, path: module, tag: old"),
		from("commit", "tag", "store: infra, path: module, commit: "+first[:10]),
		from("address", "commit", "path: '"+remote.URL+"//module?ref=old'"),
		from("late", "address", "store: infra, branch: main, path: '<< .grains.synced.outputs.dir >>'"),
	))
	repo.Commit(map[string]string{"module/main.tf": "v4"})
	check(t, s.Catalog.RemoveRepository(t.Context(), alice, "infra"))
	check(t, os.RemoveAll(repo.Dir))
	s.restart(0)

	pins := [][2]string{{"synced", "v2"}, {"branch", "v3"}, {"tag", "v1"}, {"commit", "v1"}, {"address", "v1"}, {"late", "v3"}}
	for _, pin := range pins {
		run := s.claim(grain.Deploy, pin[0])
		equal(t, run.version(), pin[1])
		run.apply("thing.a").succeed(outputs{"dir": output(`"module"`)})
	}
	equal(t, env.grain("address").Repository+env.grain("address").Commit, "infra"+first)
	env.end(teardown.End{})
	equal(t, s.claim(grain.Destroy, "late").version(), "v3")
}

func TestALaunchFromABranchTakesItsWholeRepositoryFromThere(t *testing.T) {
	s := parallelServer(t)
	repo, _ := s.newInfra("main", nil)
	repo.Git("switch", "-c", "next")
	repo.Commit(map[string]string{
		"module/main.tf": "next", "blueprints/inner.yaml": blueprintOf("", module("own", ""), from("back", "own", "path: module, branch: main")),
		"blueprints/new.yaml": blueprintOf("", from("store", "", "store: infra, path: module"), nest("inner", "store", "blueprints/inner")),
	})
	failsWith(t, s.tryLaunch(alice, envs.Launch{Blueprint: "new", Branch: "nxet"}), fault.ErrInvalid, "nxet", "next")
	failsWith(t, s.tryLaunch(alice, envs.Launch{Blueprint: "new", Branch: "main"}), fault.ErrNotFound, "at main")
	s.start(alice, envs.Launch{Blueprint: "new", Branch: "next"})
	for _, pin := range [][2]string{{"store", "next"}, {"inner/own", "next"}, {"inner/back", "main"}} {
		run := s.claim(grain.Deploy, pin[0])
		equal(t, run.version(), pin[1])
		run.apply().succeed(nil)
	}
}

func TestASourceThatCannotBePinnedCreatesNothing(t *testing.T) {
	s := parallelServer(t)
	repo, _ := s.newRepo("v1", nil)
	other, _ := s.newRepo("v1", nil)
	s.connect("infra", repo)
	private := gittest.ServeHTTP(t)
	for source, want := range map[string]string{
		"store: ifnra, path: module":                             "torq repo add",
		"store: infra, path: module, tag: v9":                    "v9",
		"store: infra, path: nowhere":                            "is not in its repository",
		"path: 'file://" + other.Dir + "//module'":               "an admin must connect it",
		"path: '" + private.Remote(other).URL + "//module'":      "cannot read",
		"path: 'http://me:hunter2@127.0.0.1:1/repo.git//module'": "lends its credentials",
	} {
		s.refuses(blueprintOf("", from("app", "", source)), fault.ErrInvalid, want)
	}
	// Another space has neither the store, nor its address.
	check(t, s.Spaces.Create(t.Context(), alice.In(access.AllSpaces), "team"))
	launch := s.request(single)
	failsWith(t, errOf(s.Envs.Launch(t.Context(), alice.In("team"), launch)), fault.ErrInvalid, "upload it first")
	launch.Snapshots, launch.Source = nil, []byte(blueprintOf("", from("app", "", "store: infra, path: module")))
	failsWith(t, errOf(s.Envs.Launch(t.Context(), alice.In("team"), launch)), fault.ErrInvalid, `store "infra" is not known`)
}

func TestAnInputCannotLeadOutsideItsSnapshot(t *testing.T) {
	s := parallelServer(t)
	repo, _ := s.newRepo("v1", nil)
	repo.Git("branch", "unreviewed")
	s.connect("infra", repo)
	address := "file://" + repo.Dir
	for _, declared := range []string{
		from("app", "", "path: '%s'"),
		module("app", "", "scripts: {pre-tf-init: {source: {path: '%s'}}}"),
		module("app", "", "workspace-directories: [{source: {name: D, path: '%s'}}]"),
		declare("app", "shell", "", "files: [{path: '%s'}]", "activities: {deploy: {commands: [ls]}}"),
		nest("app", "", "'%s'"),
	} {
		for _, test := range [][3]string{
			{"", "../../etc", "leaves its repository"},
			{"", "/etc", "is absolute"},
			{"module/", "../..", "leaves its repository"},
			{"", address + "//module", "not a repository's address"},
			{address + "//", "../x", "leaves its repository"},
			{address + "//", "module?ref=unreviewed", "not a repository's address"},
			{address, "-other//module", "not a repository's address"},
		} {
			launch := s.request(blueprintOf("inputs: {p: {}}", fmt.Sprintf(declared, test[0]+"<< .inputs.p >>")))
			withInput("p", fmt.Sprintf("%q", test[1]))(&launch)
			failsWith(t, s.tryLaunch(alice, launch), fault.ErrInvalid, test[2])
		}
	}
	s.launch(blueprintOf("inputs: {p: {default: module}}", from("app", "", "path: '"+address+"//<< .inputs.p >>'")))
	equal(t, s.claim(grain.Deploy, "app").version(), "v1")
}

func TestAnInputChoosesAStoreOnlyAmongThoseConnected(t *testing.T) {
	s := parallelServer(t)
	s.newInfra("v1", map[string]string{
		"blueprints/web.yaml": blueprintOf(published+"\ninputs: {store: {}}", from("app", "", "store: '<< .inputs.store >>', path: module")),
	})
	own, _ := s.newRepo("unreviewed", nil)
	host := gittest.ServeHTTP(t)
	launch := envs.Launch{Blueprint: "web"}
	for _, address := range []string{host.Remote(own).URL, "file://" + own.Dir, own.Dir} {
		withInput("store", fmt.Sprintf("%q", address))(&launch)
		failsWith(t, errOf(s.Envs.Launch(t.Context(), as("mia", access.Member), launch)), fault.ErrInvalid, "and not an address")
	}
	withInput("store", `"infra"`)(&launch)
	s.start(as("mia", access.Member), launch)
	equal(t, s.claim(grain.Deploy, "app").version(), "v1")
}

func TestARepositoryLendsItsCredentialsOnlyWhenAsked(t *testing.T) {
	s := parallelServer(t)
	repo, _ := s.newRepo("v1", nil)
	remote := gittest.ServeHTTP(t).Remote(repo)
	check(t, errOf(s.Catalog.AddRepository(t.Context(), alice, infraAt(remote))))
	env := s.launch(blueprintOf("", from("plain", "", "store: infra, path: module"), from("app", "plain", "store: infra, path: module, use-store-credentials: true")))
	plain := s.claim(grain.Deploy, "plain")
	equal(t, plain.GitAccess, nil)
	plain.apply().succeed(nil)

	// A run has those of its own moment, and those of the launch once the repository has gone.
	check(t, errOf(s.Catalog.ChangeRepository(t.Context(), alice, catalog.Connection{Name: "infra", Secrets: catalog.RepositorySecrets{Username: "rotated"}})))
	app := s.claim(grain.Deploy, "app")
	equal(t, app.GitAccess, &grain.GitAccess{URL: remote.URL, Username: "rotated", Token: remote.Token})
	app.apply("thing.a").succeed(nil)
	check(t, s.Catalog.RemoveRepository(t.Context(), alice, "infra"))
	env.end(teardown.End{})
	equal(t, s.claim(grain.Destroy, "app").GitAccess.Token, remote.Token)
}

// git asks git in the source that the run is given.
func (j job) git(args ...string) string {
	j.s.t.Helper()
	dir := j.s.t.TempDir()
	check(j.s.t, source.Unpack(j.source(), j.Spec.Source.Snapshot, dir))
	return strings.TrimSpace(string(must(exec.Command("git", append([]string{"-C", dir}, args...)...).Output())(j.s.t)))
}

func TestOneCommitIsPackedForEachBranchAndSetOfTags(t *testing.T) {
	s := parallelServer(t)
	repo, commit := s.newRepo("v1", nil)
	repo.Git("branch", "twin")
	check(t, errOf(s.Catalog.AddRepository(t.Context(), alice, infraAt(gittest.ServeHTTP(t).Remote(repo)))))
	expect := func(ref, want string) {
		t.Helper()
		s.launch(blueprintOf("", from("app", "", "store: infra, path: module"+ref)))
		run := s.claim(grain.Deploy, "app")
		equal(t, run.git("log", "-1", "--format=%H %D"), commit+" "+want)
		run.apply().succeed(nil)
	}
	expect("", "HEAD -> main")
	expect(", branch: twin", "HEAD -> twin")
	expect(", commit: '"+commit+"'", "HEAD")
	repo.Git("tag", "-am", "One", "v1")
	expect(", commit: '"+commit+"'", "HEAD, tag: v1")
	expect(", tag: v1", "HEAD, tag: v1")
	expect("", "HEAD -> main")
	check(t, s.sync())
	expect("", "HEAD -> main, tag: v1")
	check(t, os.RemoveAll(repo.Dir))
	expect(", commit: '"+commit+"'", "HEAD, tag: v1")
}

func TestADamagedSnapshotIsNotKept(t *testing.T) {
	s := parallelServer(t)
	digest, archive := pack(t, map[string]string{"main.tf": ""})
	_, another := pack(t, map[string]string{"other.tf": ""})
	for _, upload := range [][]byte{archive[:len(archive)/2], another, nil} {
		failsWith(t, s.Sources.AddSnapshot(t.Context(), alice, digest, bytes.NewReader(upload)), fault.ErrInvalid)
		equal(t, must(s.Sources.HasSnapshot(t.Context(), alice, digest))(t), false)
	}
}

func TestAFileInLFSStopsOnlyTheGrainsThatHoldIt(t *testing.T) {
	s, repo := newServer(t), gittest.New(t)
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 5\n"
	commit := repo.Commit(map[string]string{"module/main.tf": "", "lambda/main.tf": "", "lambda/code.zip": pointer})
	var packed bytes.Buffer
	s.snapshot = must(gittest.Pack(t.Context(), gittest.NewMirror(t), gitmirror.Remote{URL: repo.Dir}, commit, &packed))(t)
	check(t, s.Sources.AddSnapshot(t.Context(), alice, s.snapshot, &packed))

	const reason = "lambda/code.zip is in Git LFS"
	s.refuses(blueprintOf("", declare("app", "terraform", "", "source: {path: lambda}")), fault.ErrInvalid, reason)
	warnings := s.launch(single).view().Warnings
	equal(t, len(warnings), 1)
	contains(t, warnings[0], reason)
}
