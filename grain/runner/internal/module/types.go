package module

import (
	"os"
	"path/filepath"
	"regexp"
)

// typeName matches what may be a provider's type: a name with an underscore.
var typeName = regexp.MustCompile(`[\w-]+_[\w-]+`)

// TypeNames returns every word in the modules' files that may name a provider's type. Most do not. But no kind of block can
// hide one this way, such as moved, removed or import, or one that a later Terraform adds.
func TypeNames(folders map[string]string, tofu bool) (names []string) {
	read := map[string]bool{}
	for _, dir := range folders {
		if read[dir] {
			continue
		}
		read[dir] = true
		for _, file := range configurationFiles(dir, tofu) {
			text, _ := os.ReadFile(filepath.Join(dir, file))
			names = append(names, typeName.FindAllString(string(text), -1)...)
		}
	}
	return names
}
