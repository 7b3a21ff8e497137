package terragrunt

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var moduleSuffixes = []string{".tf", ".tf.json", ".tofu", ".tofu.json"}

// folders are those with a Terragrunt configuration, and those with a stack.
type folders struct{ configs, stacks []string }

func scan(top string) (found folders, err error) {
	err = filepath.WalkDir(top, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if slices.Contains([]string{cacheDir, ".terraform", ".git"}, entry.Name()) {
			return filepath.SkipDir
		}
		if IsUnit(dir) {
			found.configs = append(found.configs, dir)
		}
		if exists(dir, stackFile) {
			found.stacks = append(found.stacks, dir)
		}
		return nil
	})
	return found, err
}

// Candidates returns the folders in or below top that are units, unless they are skipped. A
// configuration that others include is no unit, nor is a stack's template, nor one with no module.
func Candidates(root, top string) ([]string, error) {
	found, err := scan(top)
	included := map[string]bool{}
	for _, dir := range found.configs {
		files, _ := includes(root, dir)
		for _, file := range files {
			included[strings.TrimSuffix(file, ".json")] = true
		}
	}
	copied := templates(root, found.stacks)
	return slices.DeleteFunc(found.configs, func(dir string) bool {
		return included[filepath.Join(dir, configFile)] || !mayHaveModule(root, dir) ||
			slices.ContainsFunc(copied, func(template string) bool { return isWithin(dir, template) })
	}), err
}

// includes returns the files that a configuration includes, and whether it could tell them all.
func includes(root, dir string) (files []string, complete bool) {
	complete = exists(dir, configFile)
	for _, block := range parse(filepath.Join(dir, configFile)).Blocks {
		if block.Type != "include" {
			continue
		}
		if path := evaluate(block.Body, "path", root, dir, dir); path != "" {
			files = append(files, absolute(dir, path))
		} else {
			complete = false
		}
	}
	return files, complete
}

// mayHaveModule is false only of a configuration that surely has no source, and no files to run.
func mayHaveModule(root, dir string) bool {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if slices.ContainsFunc(moduleSuffixes, func(suffix string) bool { return strings.HasSuffix(entry.Name(), suffix) }) {
			return true
		}
	}
	files, complete := includes(root, dir)
	for _, file := range append(files, filepath.Join(dir, configFile)) {
		body, sound := parseStrictly(file)
		if !sound || body.Attributes["generate"] != nil {
			return true
		}
		for _, block := range body.Blocks {
			if block.Type == "generate" || block.Type == "terraform" && block.Body.Attributes["source"] != nil {
				return true
			}
		}
	}
	return !complete
}
