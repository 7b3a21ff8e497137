package terragrunt

import "github.com/hashicorp/hcl/v2"

const mockOutputs = "mock_outputs"

var dependencies = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "dependency", LabelNames: []string{"name"}}}}

// RemoveMocks takes the mock outputs out of every dependency in the run's tree. The stand-in cannot
// see a mock that Terragrunt merges into real outputs, or uses without asking for them.
//
// A dependency with an `enabled` switch keeps its mocks: switched off, it is no dependency, and they
// are its author's defaults. Switched on, the stand-in answers it or fails the run.
func RemoveMocks(root string) error {
	return removeAttributes(root, []string{mockOutputs}, func(file hcl.Body) (mocking []*hcl.Attribute) {
		content, _, _ := file.PartialContent(dependencies)
		for _, block := range content.Blocks {
			mocking = append(mocking, attributes(block.Body, mockSettings(block.Body)...)...)
		}
		return mocking
	})
}

func mockSettings(dependency hcl.Body) []string {
	names := []string{"mock_outputs_merge_with_state", "mock_outputs_merge_strategy_with_state"}
	if len(attributes(dependency, mockOutputs)) > 0 {
		// The unit reads outputs, so Terragrunt must ask for the real ones.
		names = append(names, "skip_outputs")
	}
	if len(attributes(dependency, "enabled")) == 0 {
		names = append(names, mockOutputs, "mock_outputs_allowed_terraform_commands")
	}
	return names
}
