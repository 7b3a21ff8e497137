package source_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/source"
)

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

// specsOf is the reverse of write, for files and links.
func specsOf(t *testing.T, dir string) (specs []string) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		}
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			specs = append(specs, name+" -> "+target)
		} else if content, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			specs = append(specs, name+"="+string(content))
		}
		return err
	}))
	return specs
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
			if got := specsOf(t, folding); !slices.Equal(got, test.want) {
				t.Errorf("got %.40q, want %q", got, test.want)
			}
			must(t, source.Unpack(bytes.NewReader(snapshot), digest, here))
			repo.Git("clone", "--quiet", repo.Dir, clone)
			if got, want := specsOf(t, here), specsOf(t, clone); !slices.Equal(got, want) {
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
