// Package filerules decides which files a snapshot holds, and with what content. It applies .gitignore to a working
// tree and .gitattributes to a commit as git would, and has torq's own rules on file names.
package filerules

import "strings"

// Linux's limits on a path and on each name in it.
const (
	MaxPath = 4095
	maxName = 255
)

// UnsafeName refuses .git too, because git runs commands that a repository's configuration names.
func UnsafeName(name string) bool {
	return name == "" || name == "." || name == ".." || len(name) > maxName || IsGitName(name)
}

// NeverPacked reports whether name is git's own, a tool's cache, or state. "*.tfstate.*" takes in
// backups, terraform.tfstate.d and lock information.
func NeverPacked(name string) bool {
	return IsGitName(name) || name == ".terraform" || name == ".terragrunt-cache" ||
		strings.HasSuffix(name, ".tfstate") || strings.Contains(name, ".tfstate.")
}

// IsGitName ignores case, as some file systems do.
func IsGitName(name string) bool { return strings.EqualFold(name, ".git") }
