package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// repository is a git working tree, read for its excludes and for what it tracks.
type repository struct {
	root      string
	gitDir    string
	commonDir string          // differs from gitDir in a linked worktree
	tracked   map[string]bool // files and their folders; nil until needed
}

func isGitRoot(dir string) bool {
	_, ok := openRepository(dir)
	return ok
}

func openRepository(dir string) (*repository, bool) {
	gitDir := filepath.Join(dir, ".git")
	info, err := os.Stat(gitDir)
	if err != nil {
		return nil, false
	}
	if info.Mode().IsRegular() {
		gitDir = relativeTo(dir, strings.TrimSpace(strings.TrimPrefix(readOptional(gitDir), "gitdir:")))
	}
	common := strings.TrimSpace(readOptional(filepath.Join(gitDir, "commondir")))
	return &repository{root: dir, gitDir: gitDir, commonDir: relativeTo(gitDir, common)}, true
}

// patterns returns the rules that are weaker than any .gitignore.
func (r *repository) patterns() []pattern {
	own := parsePatterns(readOptional(filepath.Join(r.commonDir, "info", "exclude")), 0)
	return append(userPatterns(filepath.Join(r.commonDir, "config")), own...)
}

func (r *repository) tracks(ctx context.Context, name string) (bool, error) {
	if r.tracked == nil {
		files, err := r.trackedFiles(ctx)
		if err != nil {
			return false, fmt.Errorf("list the files that git tracks in %s: %w; see whether `git status` works there", r.root, err)
		}
		r.tracked = map[string]bool{".": true, "/": true}
		for _, file := range files {
			for file = path.Clean(file); !r.tracked[file]; file = path.Dir(file) {
				r.tracked[file] = true
			}
		}
	}
	return r.tracked[name], nil
}

func (r *repository) trackedFiles(ctx context.Context) ([]string, error) {
	f, err := os.Open(filepath.Join(r.gitDir, "index"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var decoded index.Index
	if err := index.NewDecoder(f).Decode(&decoded); err != nil {
		// go-git reads no split, sparse or SHA-256 index. Whoever has one has git.
		git := exec.CommandContext(ctx, "git", "--git-dir", r.gitDir, "-c", "core.fsmonitor=", "ls-files", "-z")
		git.Dir = r.root
		git.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
			return strings.HasPrefix(v, "GIT_") || strings.HasPrefix(v, "TORQ_")
		})
		out, gitErr := git.Output()
		if gitErr != nil {
			return nil, fmt.Errorf("read the index: %w, and run git: %w", err, gitErr)
		}
		return strings.Split(string(out), "\x00"), nil
	}
	files := make([]string, len(decoded.Entries))
	for i, e := range decoded.Entries {
		files[i] = e.Name
	}
	return files, nil
}

// userPatterns returns the user's global excludes, which repoConfig, if given, may redirect.
func userPatterns(repoConfig string) []pattern {
	excludes := expandHome(coreSetting(repoConfig, "excludesFile", filepath.Join(configHome(), "git", "ignore")))
	return parsePatterns(readOptional(excludes), 0)
}

func configHome() string {
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join("/", os.Getenv("HOME"), ".config"))
}

// coreSetting returns a key of [core] as the system's, the user's and the repository's settings leave it, given its default.
func coreSetting(repoConfig, key, value string) string {
	configs := []string{filepath.Join(configHome(), "git", "config"), filepath.Join("/", os.Getenv("HOME"), ".gitconfig")}
	if global, ok := os.LookupEnv("GIT_CONFIG_GLOBAL"); ok {
		configs = []string{global}
	}
	for _, name := range slices.Concat([]string{"/etc/gitconfig"}, configs, []string{repoConfig}) {
		eachSection(name, 0, func(section *config.Section) {
			if section.IsName("core") && section.HasOption(key) {
				value = section.Option(key)
			}
		})
	}
	return value
}

// eachSection visits the sections of a git configuration and of its includes.
func eachSection(name string, depth int, visit func(*config.Section)) {
	const maxIncludeDepth = 10 // as in git
	var settings config.Config
	// A fault further down a file does not undo what came before it.
	_ = config.NewDecoder(strings.NewReader(readOptional(name))).Decode(&settings)
	for _, section := range settings.Sections {
		visit(section)
		if section.IsName("include") && depth < maxIncludeDepth {
			for _, included := range section.OptionAll("path") {
				eachSection(relativeTo(filepath.Dir(name), expandHome(included)), depth+1, visit)
			}
		}
	}
}

func expandHome(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join("/", os.Getenv("HOME"), rest)
	}
	return name
}

func relativeTo(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// readOptional reads a file that git does without when it cannot be read.
func readOptional(name string) string {
	text, _ := os.ReadFile(name)
	return string(text)
}
