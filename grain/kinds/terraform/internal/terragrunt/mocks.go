package terragrunt

import "github.com/torq-env/torq/grain/tfconfig"

const (
	mockOutputs  = "mock_outputs"
	mockCommands = "mock_outputs_allowed_terraform_commands"
	skipOutputs  = "skip_outputs"
)

// removeMocks takes the mock outputs out of every dependency in the run's tree. The stand-in cannot
// see a mock that Terragrunt merges into real outputs, or uses without asking for them.
//
// A dependency with an `enabled` switch keeps its mocks: switched off, it is no dependency, and they
// are its author's defaults. Switched on, the stand-in answers it or fails the run.
func removeMocks(root string) error {
	switched := map[string]bool{}
	err := editFiles(root, []string{mockOutputs}, func(e *edit) {
		for _, block := range tfconfig.Blocks(e.body, "dependency", "name") {
			e.remove(block.Body, "mock_outputs_merge_with_state", "mock_outputs_merge_strategy_with_state")
			if tfconfig.Attribute(block.Body, mockOutputs) == nil {
				continue
			}
			// The unit reads outputs, so Terragrunt must ask for the real ones.
			e.remove(block.Body, skipOutputs)
			if tfconfig.Attribute(block.Body, "enabled") != nil {
				switched[block.Labels[0]] = true
			} else {
				e.remove(block.Body, mockOutputs, mockCommands)
			}
		}
	})
	if err != nil || len(switched) == 0 {
		return err
	}
	// An include may merge the mocks that were kept with the skip_outputs of another file.
	return editFiles(root, []string{skipOutputs}, func(e *edit) {
		for _, block := range tfconfig.Blocks(e.body, "dependency", "name") {
			if switched[block.Labels[0]] {
				e.remove(block.Body, skipOutputs)
			}
		}
	})
}

// useMocks makes every dependency use its mocks, so that a file can be read before anything is deployed.
func useMocks(e *edit) {
	for _, block := range tfconfig.NativeBlocks(e.native, "dependency") {
		mocks := block.Body.Attributes[mockOutputs]
		if mocks == nil || len(block.Body.Attributes) == 1 {
			continue
		}
		e.remove(block.Body, mockCommands)
		if skip := block.Body.Attributes[skipOutputs]; skip != nil {
			e.replace(skip.SrcRange, skipOutputs+" = true")
		} else {
			e.replace(mocks.NameRange, skipOutputs+" = true\n"+mockOutputs)
		}
	}
}
