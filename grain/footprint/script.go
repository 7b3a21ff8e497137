package footprint

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

// scriptExtensions includes those of templates, which may call file().
var scriptExtensions = []string{".sh", ".bash", ".zsh", ".py", ".rb", ".pl", ".js", ".mjs", ".ps1", ".tftpl", ".tpl", ".tmpl"}

func isScript(name string, executable bool, text []byte) bool {
	return bytes.HasPrefix(text, []byte("#!")) || (executable || slices.Contains(scriptExtensions, path.Ext(name))) && bytes.IndexByte(text, 0) < 0
}

var (
	ownFolder = regexp.MustCompile(`(?:dirname|realpath|readlink)\b[^\n]*\$\{?0|BASH_SOURCE|\$\{0[%:]|__file__|__FILE__|__dir|PSScriptRoot|import\.meta|FindBin|require_relative`)
	expansion = regexp.MustCompile(`\$\{[^}\n]*\}|\$\w+`)
	sourced   = regexp.MustCompile(`(?:^|[\s;&|])(?:source|\.)\s+([\w-]+)(?:\s|;|$)`)
	imported  = regexp.MustCompile(`^\s*(?:from|import)\s+(\w+)`)
	unquoted  = strings.NewReplacer(`"`, "", `'`, "", ")/", " "+wildcard+"/", "`/", " "+wildcard+"/")
)

// scriptReferences finds the words of a script that may be paths. Its working folder and variables are not known, so
// each word is tried from the script's folder, the root and the grain's working folder.
func scriptReferences(name, text string) []reference {
	found, dir := references{}, path.Dir(name)
	add := func(word string) {
		if ref, ok := referTo(word, asData); ok && ref.path != "." && ref.path != gitFolder {
			found[ref], found[ref.from(dir)], found[ref.from(".")] = true, true, true
		}
	}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		found.addGit(line)
		if ownFolder.MatchString(line) {
			// Each further dirname or parent climbs a folder.
			climbs := max(0, strings.Count(line, "dirname")+strings.Count(line, ".parent")-1)
			found[reference{path: dir}] = true
			found[reference{path: path.Join(dir, strings.Repeat("../", climbs))}] = true
		}
		if match := imported.FindStringSubmatch(line); match != nil && path.Ext(name) == ".py" {
			found[reference{path: path.Join(dir, match[1])}], found[reference{path: path.Join(dir, match[1]+".py")}] = true, true
		}
		if !strings.ContainsAny(line, "./") && !strings.Contains(line, "source") {
			continue
		}
		line = unquoted.Replace(expansion.ReplaceAllString(line, wildcard))
		if match := sourced.FindStringSubmatch(line); match != nil {
			add(match[1])
		}
		for _, word := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n`=,;:|&<>()@", r) }) {
			if word = globPattern(word); strings.ContainsAny(word, "./") {
				// A variable that starts a path most likely holds one of those three folders.
				if word = strings.TrimPrefix(word, wildcard+"/"); word != "" {
					add(word)
				}
			}
		}
	}
	return found.list()
}

// gitFolder, as a reference's path, stands for the commit, the branch, the tags and the remotes.
const gitFolder = ".git"

var (
	gitCall = regexp.MustCompile("(?:^|[\\s\"'`;&|(\\[{=,]|bin/)git(?:$|[\\s\"'`,;)\\]])")
	// sameAnswer matches the uses of git that do not depend on the commit.
	sameAnswer = regexp.MustCompile(`(?:^|[\s"'])(?:--show-(?:toplevel|prefix|cdup)|clone|ls-remote)(?:$|[^\w./-])`)
)

// addGit notes a command that asks git about its repository. Its words may come in any order.
func (s references) addGit(words ...string) {
	calls := 0
	for _, word := range words {
		if strings.Contains(word, "git") {
			calls += len(gitCall.FindAllString(word, -1))
		}
	}
	if calls > 0 && calls > len(sameAnswer.FindAllString(strings.Join(words, "  "), -1)) {
		s[reference{path: gitFolder}] = true
	}
}
