package providers

import (
	"regexp"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// mismatch allows for Terraform's wrapping of lines.
var mismatch = regexp.MustCompile(`locked\s+provider\s+(\S+)\s+\S+\s+does\s+not\s+match\s+configured\s+version\s+constraint`)

// Unlock takes out of a lock file the providers whose locked version made an init fail.
func Unlock(lock string, failure error) (rest string, removed []string) {
	file, diagnostics := hclwrite.ParseConfig([]byte(lock), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return lock, nil
	}
	for _, match := range mismatch.FindAllStringSubmatch(failure.Error(), -1) {
		if block := file.Body().FirstMatchingBlock("provider", match[1:]); block != nil {
			file.Body().RemoveBlock(block)
			removed = append(removed, match[1])
		}
	}
	return string(file.Bytes()), removed
}
