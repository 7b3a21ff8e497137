// Package filerules decides which files a snapshot holds, and with what content. It applies .gitignore to a working
// tree and .gitattributes to a commit as git would, and has torq's own rules on file names.
package filerules

import "strings"

// Linux's limits on a path and on each name in it.
const (
	MaxPath = 4095
	maxName = 255
)

// UnsafeName reports whether one element of a path may not be written to disk. That includes .git, because git runs
// commands that a repository's configuration names.
func UnsafeName(name string) bool {
	return name == "" || name == "." || name == ".." || len(name) > maxName || isGitName(name) ||
		strings.Contains(name, "/")
}

// NeverPacked reports whether name is .git, a tool's cache, or state, with its backups and lock information.
func NeverPacked(name string) bool {
	return isGitName(name) || name == ".terraform" || name == ".terragrunt-cache" ||
		strings.HasSuffix(name, ".tfstate") || strings.Contains(name, ".tfstate.")
}

// isGitName ignores case, as some file systems do.
func isGitName(name string) bool { return strings.EqualFold(name, ".git") }
