package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTheRunsHomeFolderIsKeptLevelWithTheRealOne(t *testing.T) {
	home := t.TempDir()
	second := &secondHome{layout: layout{Rules: []rule{{filepath.Join(home, ".config", "torq"), hidden}, {filepath.Join(home, ".condarc"), readOnly}}}, real: home}
	root, err := second.open()
	check(t, err)
	defer root.Close()
	in := func(dir, script string) {
		t.Helper()
		cmd := exec.Command("sh", "-exc", script)
		cmd.Dir = dir
		if said, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
	}
	const is = `is() { test "$(cat $1)" = "$2"; }; gone() { for f; do test ! -e $f; test ! -L $f; done; }; `
	for _, step := range []struct {
		user, run, then string
		warns           bool
	}{
		{user: "mkdir -p .config/torq folder; echo 0 | tee list old moved config .condarc .config/torq/key folder/file .pgpass; ln -s list link",
			run: "is list 0; is link 0; is .condarc 0; gone .config/torq; echo 1 >> folder/file", then: "is folder/file '0\n1'"},
		{run: "mkdir .kube .config/helm; echo a | tee .kube/a .config/helm/a new; sed -i s/0/a/ config; rm old; mv moved there",
			then: "is .kube/a a; is .config/helm/a a; is new a; is config a; is there 0; gone old moved"},
		{user: "rm there; sed -i s/a/b/ config; ln -sf new link", run: "is config b; is link a; gone there; rm -r .kube new", then: "gone .kube new there"},
		{run: "mkdir .config/torq; echo planted > .config/torq/key; rm .condarc; echo planted > .condarc", then: "is .config/torq/key 0; is .condarc 0"},
		{run: "mv folder .config/helm/", then: "is folder/file '0\n1'", warns: true},
		{user: "rm -r folder", run: "gone folder"},
	} {
		in(home, step.user)
		check(t, second.sync(root, ".", false))
		in(second.path("."), is+step.run)
		if err := second.sync(root, ".", true); (err != nil) != step.warns {
			t.Errorf("%s: %v", step.run, err)
		}
		in(home, is+step.then)
	}

	// What has become a secret is no longer linked.
	second.Rules = append(second.Rules, rule{filepath.Join(home, ".pgpass"), hidden})
	check(t, second.sync(root, ".", false))
	in(home, is+"is .pgpass 0; test -z \"$(find .torq-home -name .pgpass)\"")

	// No link of a run's leads the levelling into what is hidden.
	check(t, os.RemoveAll(second.path(".config")), os.Symlink("../../.config/torq", second.path(".config")), second.sync(root, ".", true))
	in(home, is+"is .config/torq/key 0; gone .config/key .torq-home/home/.config/key")
}
