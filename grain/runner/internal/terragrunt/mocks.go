package terragrunt

import "github.com/hashicorp/hcl/v2"

const (
	mockOutputs = "mock_outputs"
	skipOutputs = "skip_outputs"
)

var dependencies = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "dependency", LabelNames: []string{"name"}}}}

// RemoveMocks takes the mock outputs out of every dependency in the run's tree. The stand-in cannot
// see a mock that Terragrunt merges into real outputs, or uses without asking for them.
//
// A dependency with an `enabled` switch keeps its mocks: switched off, it is no dependency, and they
// are its author's defaults. Switched on, the stand-in answers it or fails the run.
func RemoveMocks(root string) error {
	switched := map[string]bool{}
	err := removeFromDependencies(root, mockOutputs, func(name string, body hcl.Body) []string {
		remove := []string{"mock_outputs_merge_with_state", "mock_outputs_merge_strategy_with_state"}
		if len(attributes(body, mockOutputs)) == 0 {
			return remove
		}
		// The unit reads outputs, so Terragrunt must ask for the real ones.
		remove = append(remove, skipOutputs)
		if len(attributes(body, "enabled")) > 0 {
			switched[name] = true
			return remove
		}
		return append(remove, mockOutputs, "mock_outputs_allowed_terraform_commands")
	})
	if err != nil || len(switched) == 0 {
		return err
	}
	// An include may merge the mocks that were kept with the skip_outputs of another file.
	return removeFromDependencies(root, skipOutputs, func(name string, _ hcl.Body) []string {
		if switched[name] {
			return []string{skipOutputs}
		}
		return nil
	})
}

// removeFromDependencies removes the attributes that choose names, in the files that mention word.
func removeFromDependencies(root, word string, choose func(name string, body hcl.Body) []string) error {
	return removeAttributes(root, []string{word}, func(file hcl.Body) (chosen []*hcl.Attribute) {
		content, _, _ := file.PartialContent(dependencies)
		for _, block := range content.Blocks {
			chosen = append(chosen, attributes(block.Body, choose(block.Labels[0], block.Body)...)...)
		}
		return chosen
	})
}
