package terragrunt

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

const (
	binarySetting     = "terraform_binary"
	downloadSetting   = "download_dir"
	constraintSetting = "terragrunt_version_constraint"
)

// removeOwnedSettings takes out of the run's tree what torq decides in a unit's place.
//
// Older versions let a dependency's terraform_binary beat the stand-in, and a download_dir hides which
// unit a call is for. A constraint that torq has met is removed because conda's builds do not know
// their own version, and so fail any.
func removeOwnedSettings(root string, met []string) error {
	return removeAttributes(root, []string{binarySetting, downloadSetting, constraintSetting}, func(file hcl.Body) []*hcl.Attribute {
		owned := attributes(file, binarySetting, downloadSetting)
		for _, constraint := range attributes(file, constraintSetting) {
			value, _ := constraint.Expr.Value(nil)
			if slices.ContainsFunc(met, func(text string) bool { return value.RawEquals(cty.StringVal(text)) }) {
				owned = append(owned, constraint)
			}
		}
		return owned
	})
}
