package source_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/internal/filetest"
	"github.com/torq-env/torq/grain/source"
)

// questions are what configurations and their scripts ask git.
var questions = []string{
	"rev-parse HEAD", "rev-parse --short HEAD", "rev-parse --abbrev-ref HEAD", "symbolic-ref --short HEAD", "branch --show-current",
	"log -1 --format=%H,%h,%T,%P,%an,%ae,%cI,%B", "show -s", "show -s --format=%ct", "rev-parse --is-shallow-repository",
	"describe", "describe --tags", "describe --tags --long", "describe --tags --abbrev=0", "describe --exact-match",
	"describe --tags --exact-match", "describe --always", "describe --tags --always --dirty", "tag --points-at HEAD",
	"remote get-url origin", "config --get remote.origin.url",
}

// answer is what git prints, or "fails".
func answer(dir, question string) string {
	cmd := exec.Command("git", strings.Fields(question)...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if err != nil {
		return "fails"
	}
	return strings.TrimSuffix(string(out), "\n")
}

func expectAnswers(t *testing.T, bare, unpacked string, further ...string) {
	t.Helper()
	// This comes first, before another command has refreshed the index.
	if got, want := answer(unpacked, "diff-index --name-only HEAD"), answer(bare, "diff --name-only --relative HEAD"); got != want {
		t.Errorf("git diff-index: got %q, want %q", got, want)
	}
	for _, question := range append(further, questions...) {
		if got, want := answer(unpacked, question), answer(bare, question); got != want {
			t.Errorf("git %s: got %q, want %q", question, got, want)
		}
	}
	if top, _ := filepath.EvalSymlinks(unpacked); answer(unpacked, "rev-parse --show-toplevel") != top {
		t.Errorf("the git root is not %s", top)
	}
}

// released has tags of each kind, a merge, and a rename in its last commit.
func released(t *testing.T) *gittest.Repo {
	t.Helper()
	gittest.NewTree(t)
	repo := gittest.New(t)
	gittest.Write(t, repo.Dir, "out -> ../x", "in -> live/a")
	repo.Commit(files{"live/a": "1", "live/deep/b": strings.Repeat("line\n", 50), "run.sh": "#!/bin/sh\n", "old.tfstate": "{}"})
	repo.Git("tag", "-am", "first", "v1")
	repo.Git("switch", "-qc", "feature/x")
	repo.Commit(files{"live/c": "2"})
	repo.Git("tag", "light")
	repo.Git("switch", "-q", "main")
	repo.Commit(files{"other/d": "3"})
	repo.Git("merge", "--no-edit", "feature/x")
	repo.Git("branch", "merged")
	repo.Git("rm", "-q", "live/deep/b")
	repo.Commit(files{"live/deep/moved": strings.Repeat("line\n", 51)})
	return repo
}

func TestGitTellsOfAWorkingTreeWhatItToldThere(t *testing.T) {
	for name, test := range map[string]struct {
		// In commands and dir, REPO is the repository and NEW the folder "new" beside it.
		commands []string
		dir      string
		write    []string
		remove   string
	}{
		"past its tags": {dir: "REPO"},
		"tagged and packed": {dir: "REPO", commands: []string{
			"tag -am second v2", "tag -am nested release/v2 v2", "tag also", "tag tree HEAD^{tree}", "gc --quiet",
		}},
		"detached at a merge": {dir: "REPO", commands: []string{"switch --detach merged"}},
		"at the first commit": {dir: "REPO", commands: []string{"switch -c größe v1"}},
		"changed": {
			dir: "REPO", commands: []string{"config core.abbrev 12"}, write: []string{"live/a=9", "live/new"}, remove: "live/c",
		},
		"a folder of it":                   {dir: "REPO/live"},
		"a new folder of it":               {dir: "REPO/new", write: []string{"new/empty/"}},
		"a linked worktree":                {dir: "NEW", commands: []string{"worktree add NEW feature/x"}},
		"a shallow clone":                  {dir: "NEW", commands: []string{"clone --depth=1 file://REPO NEW"}},
		"a clone that borrows its objects": {dir: "NEW", commands: []string{"clone --shared REPO NEW"}},
		"no commit yet": {dir: "NEW", write: []string{"../new/a"}, commands: []string{
			"init -qb trunk NEW", "-C NEW remote add origin git@git.example.test:team/new.git",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			repo := released(t)
			repo.Git("remote", "add", "origin", `https://git.example.test/a "b"\;c.git`)
			gittest.Write(t, repo.Dir, test.write...)
			if test.remove != "" {
				must(t, os.Remove(filepath.Join(repo.Dir, test.remove)))
			}
			folders := strings.NewReplacer("REPO", repo.Dir, "NEW", filepath.Join(repo.Dir, "../new"))
			for _, command := range test.commands {
				repo.Git(strings.Fields(folders.Replace(command))...)
			}
			dir := folders.Replace(test.dir)
			expectAnswers(t, dir, roundTrip(t, dir), "rev-list --count HEAD", "log --format=%H", "status --short .", "ls-files", "diff --quiet")
		})
	}
}

func TestGitTellsNothingOfAFolderWithoutAReadableRepository(t *testing.T) {
	plain, unreadable := gittest.NewTree(t, "a"), gittest.NewTree(t, "a")
	gittest.Git(t, unreadable, "init", "-q", "--object-format=sha256")
	gittest.Git(t, unreadable, "commit", "-qm", "one", "--allow-empty")
	for _, dir := range []string{plain, unreadable} {
		unpacked := roundTrip(t, dir)
		for _, question := range questions {
			if got := answer(unpacked, question); got != "fails" && question != "rev-parse --is-shallow-repository" {
				t.Errorf("git %s: %q", question, got)
			}
		}
		// `go build` gives up if this fails.
		gittest.Git(t, unpacked, "status", "--porcelain")
	}
}

// lengthen adds commits, each with an object or three.
func lengthen(t *testing.T, repo *gittest.Repo, commits int) {
	t.Helper()
	var script strings.Builder
	from := "from " + repo.Git("rev-parse", "HEAD") + "\n"
	for i := range commits {
		fmt.Fprintf(&script, "commit refs/heads/main\ncommitter T <t@example.test> %d +0000\ndata 0\n%sM 644 inline n\ndata 5\n%05d\n", 4_000_000_000+i, from, i)
		from = ""
	}
	cmd := exec.Command("git", "fast-import", "--quiet")
	cmd.Dir, cmd.Stdin = repo.Dir, strings.NewReader(script.String())
	must(t, cmd.Run())
	repo.Git("reset", "--hard")
}

func TestGitFailsRatherThanGuessAtALongHistory(t *testing.T) {
	gittest.NewTree(t)
	repo := gittest.New(t)
	first := repo.Commit(files{"a": "1"})
	lengthen(t, repo, 6000)
	if short := repo.Git("rev-parse", "--short", "HEAD"); len(short) != 8 {
		t.Fatalf("the repository is too small to lengthen %s", short)
	}
	expectFailures := func(questions ...string) {
		t.Helper()
		unpacked := roundTrip(t, repo.Dir)
		for _, question := range questions {
			if got := answer(unpacked, question); got != "fails" {
				t.Errorf("git %s: %.80q", question, got)
			}
		}
	}
	expectAnswers(t, repo.Dir, roundTrip(t, repo.Dir))
	expectFailures("rev-list --count HEAD", "log --format=%H", "log -1 --format=%H -- a", "show HEAD")

	repo.Git("tag", "ancient", first)
	expectFailures("describe --tags", "describe --tags --always")

	repo.Git("tag", "-d", "ancient")
	repo.Git("tag", "borderline", "HEAD~1000")
	if got, want := answer(roundTrip(t, repo.Dir), "describe --tags --always"), repo.Git("describe", "--tags"); got != want && got != "fails" {
		t.Errorf("got %q, want %q", got, want)
	}

	repo.Git("tag", "recent", "HEAD~40")
	expectAnswers(t, repo.Dir, roundTrip(t, repo.Dir))
}

func unpackHead(t *testing.T, m gitmirror.Mirror, remote gitmirror.Remote, ref gitmirror.Ref) (dir, key string) {
	t.Helper()
	head, err := m.Fetch(t.Context(), remote, ref)
	must(t, err)
	var snapshot bytes.Buffer
	digest, err := m.Pack(t.Context(), remote, head, &snapshot)
	must(t, err)
	dir = t.TempDir()
	must(t, source.Unpack(&snapshot, digest, dir))
	return dir, head.Key()
}

func TestGitTellsOfACommitWhatItTellsInAClone(t *testing.T) {
	gittest.OverEach(t, func(t *testing.T, reach func(*gittest.Repo) gitmirror.Remote) {
		repo, m := released(t), gittest.NewMirror(t)
		remote, tip := reach(repo), repo.Git("rev-parse", "HEAD")
		keys := map[string]bool{}
		expect := func(ref gitmirror.Ref, checkout string) {
			t.Helper()
			clone := t.TempDir()
			repo.Git("clone", repo.Dir, clone)
			gittest.Git(t, clone, "checkout", checkout)
			gittest.Git(t, clone, "remote", "set-url", "origin", remote.URL)
			unpacked, key := unpackHead(t, m, remote, ref)
			expectAnswers(t, clone, unpacked, "rev-list --count HEAD", "status --short")
			if keys[key] {
				t.Errorf("%+v has the key of another snapshot", ref)
			}
			keys[key] = true
		}
		repo.Git("branch", "twin")
		expect(gitmirror.Ref{}, "main")
		expect(gitmirror.Ref{Branch: "twin"}, "twin")
		expect(gitmirror.Ref{Tag: "v1"}, "v1")
		expect(gitmirror.Ref{Branch: "light"}, "light")
		expect(gitmirror.Ref{Commit: tip[:9]}, tip)
		repo.Git("tag", "-am", "later", "v2")
		repo.Git("tag", "-d", "light")
		expect(gitmirror.Ref{Commit: tip}, tip)
		if _, key := unpackHead(t, m, remote, gitmirror.Ref{Tag: "v2"}); !keys[key] {
			t.Error("the same snapshot has another key")
		}

		must(t, os.RemoveAll(repo.Dir))
		unpacked, _ := unpackHead(t, m, remote, gitmirror.Ref{Commit: tip})
		want := "v2"
		if _, isLocal := gitmirror.LocalDir(remote.URL); isLocal {
			want = "fails"
		}
		if got := answer(unpacked, "describe --always"); got != want {
			t.Errorf("without the repository, the commit is described as %q", got)
		}
	})
}

func TestARemotesCredentialsAreNotKept(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:hunter2@git.example.test/a.git":     "https://git.example.test/a.git",
		"https://hunter2@Git.example.test:443/@a/b/":    "https://Git.example.test:443/@a/b/",
		"https://me:a@hunter2@git.example.test/a":       "https://git.example.test/a",
		"https://git.example.test/a?token=hunter2":      "https://git.example.test/a",
		"ssh://git:hunter2@git.example.test:7999/a.git": "ssh://git@git.example.test:7999/a.git",
		"git:hunter2@git.example.test:a.git":            "git@git.example.test:a.git",
		"hg::https://me:hunter2@git.example.test/a":     "hg::https://git.example.test/a",
		"git@git.example.test:team/a@b.git":             "git@git.example.test:team/a@b.git",
		"../beside":                                     "../beside",
		"https://me:hunter2/x@git.example.test/a":       "fails",
		"https://me:12/hunter2@git.example.test/a":      "fails",
		"ext::helper --token hunter2":                   "fails",
	} {
		dir := gittest.NewTree(t)
		gittest.Git(t, dir, "init", "-q")
		gittest.Git(t, dir, "remote", "add", "origin", address)
		gittest.Git(t, dir, "config", "remote.origin.pushurl", "https://hunter2@git.example.test/a")
		gittest.Git(t, dir, "config", "http.extraHeader", "Authorization: Bearer hunter2")
		unpacked := roundTrip(t, dir)
		if got := answer(unpacked, "remote get-url origin"); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
		for name, content := range filetest.ReadAll(t, unpacked) {
			if strings.Contains(content, "hunter2") {
				t.Errorf("%s: %s holds the secret", address, name)
			}
		}
	}
}

// withMetadata makes a snapshot by hand, with an entry for each text.
func withMetadata(t *testing.T, texts ...string) (snapshot []byte, digest string) {
	t.Helper()
	var plain bytes.Buffer
	archive := tar.NewWriter(&plain)
	for _, text := range texts {
		must(t, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: ".git", Size: int64(len(text))}))
		_, err := archive.Write([]byte(text))
		must(t, err)
	}
	must(t, archive.Close())
	return compress(t, plain.Bytes()), fmt.Sprintf("%x", sha256.Sum256(plain.Bytes()))
}

func TestUnsafeMetadataIsRefused(t *testing.T) {
	hash := strings.Repeat("a", 40)
	for _, texts := range [][]string{
		{"gitdir: /elsewhere"},
		{"{}", "{}"},
		{`{"commit": "ref: refs/heads/x"}`},
		{`{"branch": "../../config"}`},
		{`{"branch": "a\nb"}`},
		{`{"tags": {"a\n` + hash + ` refs/replace/x": "` + hash + `"}}`},
		{`{"tags": {"a": "b"}}`},
		{`{"remotes": {"x\"]\n[core]\nfsmonitor = true\n[x \"": ["a"]}}`},
		{`{"remotes": {"origin": ["a\n[core]\nfsmonitor = true"]}}`},
		{`{"barred": ["../../../x"]}`},
		{`{"shallow": ["x"]}`},
		{`{"subtrees": {"../x": "` + hash + `"}}`},
		{`{"abbrev": 1}`},
		{`{"objects": [{"type": 7}]}`},
		{"{}" + strings.Repeat(" ", 32<<20)},
	} {
		snapshot, digest := withMetadata(t, texts...)
		expectRefusal(t, snapshot, digest, source.ErrInvalid)
	}
}

func TestASnapshotWithoutMetadataAnswersAsItAlwaysHas(t *testing.T) {
	snapshot, digest := withMetadata(t)
	dir := gittest.NewTree(t)
	must(t, source.Unpack(bytes.NewReader(snapshot), digest, dir))
	if got := gittest.Git(t, dir, "branch", "--show-current"); got != "main" {
		t.Errorf("the branch is %q", got)
	}
}

type files = map[string]string
