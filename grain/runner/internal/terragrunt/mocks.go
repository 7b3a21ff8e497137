package terragrunt

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const mockPrefix = "mock_outputs"

// RemoveMocks blanks the mock outputs of every dependency in the run's tree. The stand-in cannot see
// a mock that Terragrunt merges into real outputs, or uses without asking for them.
//
// A dependency with an `enabled` switch keeps its mocks: switched off, it is no dependency, and they
// are its author's defaults. Switched on, the stand-in answers it or fails the run.
func RemoveMocks(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".hcl" {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(text, []byte(mockPrefix)) {
			return err
		}
		file, _ := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
		for _, block := range file.Body.(*hclsyntax.Body).Blocks {
			if block.Type == "dependency" {
				blankMocks(text, block.Body.Attributes)
			}
		}
		return errors.Join(os.Chmod(path, 0o644), os.WriteFile(path, text, 0o644))
	})
}

// blankMocks keeps the line ends, so that Terragrunt's errors still name the right lines.
func blankMocks(text []byte, attributes hclsyntax.Attributes) {
	for name, attribute := range attributes {
		defaults := attributes["enabled"] != nil && !strings.Contains(name, "merge")
		if !strings.HasPrefix(name, mockPrefix) || defaults {
			continue
		}
		for i := attribute.SrcRange.Start.Byte; i < attribute.SrcRange.End.Byte; i++ {
			if text[i] != '\n' {
				text[i] = ' '
			}
		}
	}
}
