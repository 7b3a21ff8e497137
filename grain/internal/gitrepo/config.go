package gitrepo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
)

// Config is the sections of some git configuration files and of their includes, weakest first.
type Config []*config.Section

func readConfig(name string, depth int) (sections Config) {
	const maxIncludeDepth = 10 // as in git
	var settings config.Config
	// A syntax error does not undo the lines before it.
	_ = config.NewDecoder(strings.NewReader(ReadOptional(name))).Decode(&settings)
	for _, section := range settings.Sections {
		sections = append(sections, section)
		if section.IsName("include") && depth < maxIncludeDepth {
			for _, included := range section.OptionAll("path") {
				sections = append(sections, readConfig(relativeTo(filepath.Dir(name), ExpandHome(included)), depth+1)...)
			}
		}
	}
	return sections
}

// Core returns a key of [core]. If c does not set it, the user's and the system's settings apply, and then fallback.
func (c Config) Core(key, fallback string) string {
	user := []string{userFile("config"), ExpandHome("~/.gitconfig")}
	if global, ok := os.LookupEnv("GIT_CONFIG_GLOBAL"); ok {
		user = []string{global}
	}
	all := readConfig("/etc/gitconfig", 0)
	for _, name := range user {
		all = append(all, readConfig(name, 0)...)
	}
	for _, section := range slices.Backward(append(all, c...)) {
		if section.IsName("core") && section.HasOption(key) {
			return section.Option(key)
		}
	}
	return fallback
}

// GlobalExcludes returns the content of the user's ignore file.
func (c Config) GlobalExcludes() string {
	return ReadOptional(ExpandHome(c.Core("excludesFile", userFile("ignore"))))
}

func userFile(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), ExpandHome("~/.config")), "git", name)
}

// ExpandHome replaces a leading "~/".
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

// ReadOptional returns a file's content, or "" if it cannot be read.
func ReadOptional(name string) string {
	text, _ := os.ReadFile(name)
	return string(text)
}
