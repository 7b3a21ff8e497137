package hook

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/torq-env/torq/grain"
)

// maxScript is the size past which a file is not taken for a script.
const maxScript = 1 << 20

var (
	word         = regexp.MustCompile(`\w+`)
	absolutePath = regexp.MustCompile(`(?:^|[\s"'=;&|(])(/[\w./@+-]+)`)
	// variableUse is how shells, Python, Ruby, Node and their like read a variable.
	variableUse = regexp.MustCompile(`\$[{(]?[#!]?(\w+)|["'](\w+)["']|\benv[.:](\w+)|\bprintenv (\w+)`)
)

// UsedVariables is the set of variables that some commands appear to read.
type UsedVariables map[string]bool

// FindUsedVariables takes every word of the commands for a variable. It also searches the scripts that they mention by
// an absolute path, or by a key of named, which maps names to the paths of files and folders.
func FindUsedVariables(commands []grain.Command, named map[string]string) UsedVariables {
	used, seen := UsedVariables{}, map[string]bool{}
	var follow func(text string)
	follow = func(text string) {
		for name, path := range named {
			if !seen[path] && strings.Contains(text, name) {
				seen[path] = true
				_ = filepath.WalkDir(path, func(file string, _ fs.DirEntry, _ error) error {
					follow(used.addScript(file))
					return nil
				})
			}
		}
	}
	for _, command := range commands {
		text := command.Script
		for _, name := range word.FindAllString(text, -1) {
			used[name] = true
		}
		for _, value := range command.Values {
			text += " " + value.Text()
		}
		for _, match := range absolutePath.FindAllStringSubmatch(text, -1) {
			used.addScript(match[1])
		}
		follow(text)
	}
	return used
}

// addScript returns the file's text, or "" if it is no script.
func (u UsedVariables) addScript(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxScript {
		return ""
	}
	content, _ := os.ReadFile(file)
	if content = toUnixText(content); bytes.IndexByte(content, 0) >= 0 {
		return ""
	}
	for _, match := range variableUse.FindAllSubmatch(content, -1) {
		u[string(bytes.Join(match[1:], nil))] = true
	}
	return string(content)
}

// Reads reports whether the commands use a variable. Terraform reads those named TF_VAR_ without any mention.
func (u UsedVariables) Reads(name string) bool { return u[name] || strings.HasPrefix(name, "TF_VAR_") }
