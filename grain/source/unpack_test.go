package source_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/source"
)

func TestUnpackMakesAGitRoot(t *testing.T) {
	snapshot, digest := pack(t, gittest.NewTree(t, "live/app/terragrunt.hcl"))
	outer := gittest.NewTree(t)
	gittest.Git(t, outer, "init", "-q")
	to := filepath.Join(outer, "runs/1")
	must(t, source.Unpack(bytes.NewReader(snapshot), digest, to))
	if got := gittest.Git(t, filepath.Join(to, "live/app"), "rev-parse", "--show-toplevel"); got != to {
		t.Errorf("the git root is %s, want %s", got, to)
	}
	if _, again := pack(t, to); again != digest {
		t.Error("the unpacked tree packs to another digest")
	}
	if err := source.Unpack(bytes.NewReader(snapshot), digest, to); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("unpacking over a tree: %v", err)
	}
	expectFiles(t, to, "live/app/terragrunt.hcl")
}

// expectRefusal checks that Scan and Unpack both refuse a snapshot, and that nothing is left of it.
func expectRefusal(t *testing.T, snapshot []byte, digest string, want error) {
	t.Helper()
	if _, err := source.Scan(bytes.NewReader(snapshot), digest); !errors.Is(err, want) {
		t.Errorf("Scan: %v, want %v", err, want)
	}
	parent := t.TempDir()
	if err := source.Unpack(bytes.NewReader(snapshot), digest, filepath.Join(parent, "tree")); !errors.Is(err, want) {
		t.Errorf("Unpack: %v, want %v", err, want)
	}
	beside, _ := os.ReadDir(parent)
	within, _ := os.ReadDir(filepath.Join(parent, "tree"))
	if len(beside) != 1 || len(within) != 0 {
		t.Errorf("Unpack left %v and %v", beside, within)
	}
}

func compress(t *testing.T, plain []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(plain)
	must(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

func TestUnsafeEntriesAreRefused(t *testing.T) {
	file := func(name string) tar.Header { return tar.Header{Typeflag: tar.TypeReg, Name: name} }
	dir := func(name string) tar.Header { return tar.Header{Typeflag: tar.TypeDir, Name: name} }
	link := func(name, to string) tar.Header {
		return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: to}
	}
	for name, headers := range map[string][]tar.Header{
		"parent":              {file("../x")},
		"parent in the way":   {dir("a/"), file("a/../../x")},
		"absolute":            {file(filepath.Join(t.TempDir(), "x"))},
		"git's own folder":    {dir("a/"), dir("a/.Git/")},
		"twice":               {file("a"), link("a", "b")},
		"no folder":           {file("a/b")},
		"under a file":        {file("a"), file("a/b")},
		"through a link":      {link("a", ".."), file("a/x")},
		"absolute link":       {link("a", t.TempDir())},
		"link to the parent":  {dir("a/"), link("a/b", "../..")},
		"link by other links": {link("early", "a/top/.."), dir("a/"), link("a/top", "..")},
		"link past a gap":     {link("a", "later/../..")},
		"loop":                {link("a", "b"), link("b", "a")},
		"empty link":          {link("a", "")},
		"hard link":           {file("a"), {Typeflag: tar.TypeLink, Name: "b", Linkname: "a"}},
		"pipe":                {{Typeflag: tar.TypeFifo, Name: "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			var plain bytes.Buffer
			archive := tar.NewWriter(&plain)
			for _, header := range headers {
				must(t, archive.WriteHeader(&header))
			}
			must(t, archive.Close())
			expectRefusal(t, compress(t, plain.Bytes()), fmt.Sprintf("%x", sha256.Sum256(plain.Bytes())), source.ErrInvalid)
		})
	}
}

func TestDamagedSnapshotsAreRefused(t *testing.T) {
	noise := make([]byte, 200_000)
	_, _ = rand.Read(noise)
	dir := gittest.NewTree(t)
	must(t, os.WriteFile(filepath.Join(dir, "noise"), noise, 0o644))
	snapshot, digest := pack(t, dir)

	expectRefusal(t, snapshot, strings.Repeat("0", 64), source.ErrInvalid)
	expectRefusal(t, snapshot, "", source.ErrInvalid)
	expectRefusal(t, []byte("not a snapshot"), digest, source.ErrInvalid)
	for _, length := range []int{0, len(snapshot) / 2, len(snapshot) - 1} {
		expectRefusal(t, snapshot[:length], digest, source.ErrInvalid)
	}

	lost := errors.New("connection lost")
	cut := io.MultiReader(bytes.NewReader(snapshot[:len(snapshot)/2]), iotest.ErrReader(lost))
	if err := source.Unpack(cut, digest, t.TempDir()); !errors.Is(err, lost) || errors.Is(err, source.ErrInvalid) {
		t.Errorf("a failed read was blamed on the snapshot: %v", err)
	}
}

func TestLargeSnapshotsAreRefused(t *testing.T) {
	var plain bytes.Buffer
	must(t, tar.NewWriter(&plain).WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: "big", Size: source.MaxSize + 1}))
	expectRefusal(t, compress(t, plain.Bytes()), "", source.ErrTooLarge)

	// Zeros read as an empty tar, so the size is hidden after its end.
	padding := bytes.Repeat(compress(t, make([]byte, 1<<20)), source.MaxSize>>20+1)
	if _, err := source.Scan(bytes.NewReader(padding), ""); !errors.Is(err, source.ErrTooLarge) {
		t.Errorf("Scan: %v", err)
	}
}

func TestReadFilesFollowsLinksAndKeepsToTheLimit(t *testing.T) {
	snapshot, digest := pack(t, gittest.NewTree(t, "a=short", "b=unasked", "c=much too long", "empty", "link -> a"))
	index, err := source.Scan(bytes.NewReader(snapshot), digest)
	must(t, err)
	got, err := index.ReadFiles(bytes.NewReader(snapshot), []string{"link", "empty", "c", "a"}, 8)
	must(t, err)
	if want := (map[string][]byte{"a": []byte("short"), "link": []byte("short"), "c": []byte("much too"), "empty": {}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
	if _, err := index.ReadFiles(bytes.NewReader(snapshot), []string{"a", "gone"}, 8); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	if _, err := index.ReadFiles(bytes.NewReader(snapshot[:20]), []string{"a", "c"}, 8); err == nil {
		t.Error("a broken archive was read")
	}
}

// packNames commits "file=content" and "link -> target" without putting them on this disk, which may not tell them
// apart.
func packNames(t *testing.T, specs ...string) (repo *gittest.Repo, snapshot []byte, digest string) {
	t.Helper()
	repo = gittest.New(t)
	for _, spec := range specs {
		mode, separator := "100644", "="
		if strings.Contains(spec, " -> ") {
			mode, separator = "120000", " -> "
		}
		name, content, _ := strings.Cut(spec, separator)
		gittest.Write(t, repo.Dir, "content="+content)
		repo.Git("-c", "core.ignoreCase=false", "-c", "core.precomposeUnicode=false",
			"update-index", "--add", "--cacheinfo", mode, repo.Git("hash-object", "-w", "content"), name)
	}
	commit := repo.Git("commit-tree", "-m", "Names", repo.Git("write-tree"))
	repo.Git("update-ref", "HEAD", commit)
	var packed bytes.Buffer
	digest, err := gittest.Pack(t.Context(), gittest.NewMirror(t), gittest.Local(repo), commit, &packed)
	must(t, err)
	return repo, packed.Bytes(), digest
}

// With TMPDIR on a disk that ignores case, this compares with git's checkout there.
func TestNamesThatDifferInCaseUnpackAsGitChecksThemOut(t *testing.T) {
	for name, test := range map[string]struct{ specs, want []string }{
		"files":              {[]string{"README.md=1", "Readme.md=2", "readme.md=3"}, []string{"readme.md=3"}},
		"a large file":       {[]string{"A=" + strings.Repeat("x", 2<<20), "a=2"}, []string{"a=2"}},
		"Unicode's forms":    {[]string{"e\u0301=1", "\u00e9=2"}, []string{"\u00e9=2"}},
		"folders":            {[]string{"Dir/a=1", "Dir/sub/X=2", "dir/b=3", "dir/sub/x=4"}, []string{"dir/a=1", "dir/b=3", "dir/sub/x=4"}},
		"file over folder":   {[]string{"A/x=1", "A/link -> x", "a=2", "ab -> a"}, []string{"a=2", "ab -> a"}},
		"folder over file":   {[]string{"A=1", "a/x=2"}, []string{"a/x=2"}},
		"folder over link":   {[]string{"A -> b", "a/x=1", "a/link -> x", "b/y=2"}, []string{"a/link -> x", "a/x=1", "b/y=2"}},
		"link over folder":   {[]string{"A/x=1", "A/link -> x", "a -> b", "b/y=2"}, []string{"a/link -> x", "a/x=1", "b/y=2"}},
		"file over link":     {[]string{"B -> a", "a=1", "b=2"}, []string{"a=1", "b=2"}},
		"links":              {[]string{"A -> x", "a -> y"}, []string{"a -> y"}},
		"link to its double": {[]string{"README=1", "readme -> README"}, []string{"readme -> README"}},
		"into git's folder":  {[]string{"A -> .git", "a/config=1"}, []string{"a/config=1"}},
	} {
		t.Run(name, func(t *testing.T) {
			repo, snapshot, digest := packNames(t, test.specs...)
			folding, here, clone := t.TempDir(), t.TempDir(), t.TempDir()
			must(t, source.UnpackIgnoringCase(bytes.NewReader(snapshot), digest, folding))
			if got, want := filesOf(t, folding), filesOf(t, gittest.NewTree(t, test.want...)); !maps.Equal(got, want) {
				t.Errorf("got %.40q, want %q", got, want)
			}
			must(t, source.Unpack(bytes.NewReader(snapshot), digest, here))
			repo.Git("clone", "--quiet", repo.Dir, clone)
			if got, want := filesOf(t, here), filesOf(t, clone); !maps.Equal(got, want) {
				t.Errorf("on this disk got %.40q, and git %.40q", got, want)
			}
		})
	}
}

func TestALinkMayNotLeaveTheTreeByAnotherSpelling(t *testing.T) {
	for _, specs := range [][]string{
		{"dir/top -> ..", "out -> dir/TOP/.."},
		{"dir/top -> ..", "out -> later/../dir/TOP/../x"},
		{"A -> x", "a -> .", "out -> A/.."},
	} {
		_, snapshot, digest := packNames(t, specs...)
		dir := t.TempDir()
		err := source.UnpackIgnoringCase(bytes.NewReader(snapshot), digest, dir)
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), `"out" leaves the tree`) || len(left) > 0 {
			t.Errorf("%q: got %v, and %v is left", specs, err, left)
		}
	}
}
