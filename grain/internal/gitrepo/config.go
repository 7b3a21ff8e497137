package gitrepo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
)

func ConfigHome() string {
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join("/", os.Getenv("HOME"), ".config"))
}

// CoreSetting returns a key of [core] as the system's, the user's and the repository's settings leave it, given its default.
func CoreSetting(repoConfig, key, value string) string {
	configs := []string{filepath.Join(ConfigHome(), "git", "config"), filepath.Join("/", os.Getenv("HOME"), ".gitconfig")}
	if global, ok := os.LookupEnv("GIT_CONFIG_GLOBAL"); ok {
		configs = []string{global}
	}
	for _, name := range slices.Concat([]string{"/etc/gitconfig"}, configs, []string{repoConfig}) {
		EachSection(name, 0, func(section *config.Section) {
			if section.IsName("core") && section.HasOption(key) {
				value = section.Option(key)
			}
		})
	}
	return value
}

// EachSection visits the sections of a git configuration and of its includes.
func EachSection(name string, depth int, visit func(*config.Section)) {
	const maxIncludeDepth = 10 // as in git
	var settings config.Config
	// A fault further down a file does not undo what came before it.
	_ = config.NewDecoder(strings.NewReader(ReadOptional(name))).Decode(&settings)
	for _, section := range settings.Sections {
		visit(section)
		if section.IsName("include") && depth < maxIncludeDepth {
			for _, included := range section.OptionAll("path") {
				EachSection(relativeTo(filepath.Dir(name), ExpandHome(included)), depth+1, visit)
			}
		}
	}
}

func ExpandHome(name string) string {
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

// ReadOptional reads a file that git does without when it cannot be read.
func ReadOptional(name string) string {
	text, _ := os.ReadFile(name)
	return string(text)
}
