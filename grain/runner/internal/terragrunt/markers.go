package terragrunt

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// No version's graph says which units are skipped. So each `skip` and `exclude` becomes a dependency
// on one of these empty units, and Terragrunt evaluates it, with the unit's includes and locals.
const (
	kept             = "kept"
	omitted          = "omitted"
	omittedWithNeeds = "omitted-with-dependencies"
)

const (
	// witness is an empty unit that every candidate is made to depend on. The lack of that edge
	// shows a configuration that Terragrunt passed over in silence.
	witness = "witness"
	// markersSuffix names the folder beside the run's tree that holds these empty units.
	markersSuffix = "-markers"
)

func (u *Unit) addWitness(dir string) error {
	file := filepath.Join(dir, configFile)
	if !exists(dir, configFile) {
		file += ".json"
	}
	text, err := os.ReadFile(file)
	if err != nil || bytes.Contains(text, []byte("torq_witness")) {
		return err
	}
	path := hclwrite.TokensForValue(cty.StringVal(u.marker(witness))).Bytes()
	if filepath.Ext(file) == ".hcl" {
		text = fmt.Appendf(text, "\ndependency \"torq_witness\" {\n  config_path = %s\n  skip_outputs = true\n}\n", path)
	} else if members, isObject := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{")); isObject {
		if !bytes.HasPrefix(bytes.TrimSpace(members), []byte("}")) {
			members = append([]byte(","), members...)
		}
		text = fmt.Appendf(nil, `{"dependency": {"torq_witness": {"config_path": %s, "skip_outputs": true}}%s`, path, members)
	}
	// The file may be a link to another unit's.
	return overwrite(file, text)
}

func (u *Unit) marker(name string) string { return filepath.Join(u.Root+markersSuffix, name) }

func (u *Unit) readyForGraph(units []string) error {
	found, err := scan(u.Root)
	for _, dir := range units {
		err = errors.Join(err, u.addWitness(dir))
	}
	for _, dir := range found.configs {
		err = errors.Join(err, addModule(dir))
	}
	for _, name := range []string{witness, kept, omitted, omittedWithNeeds} {
		err = errors.Join(err, writeEmptyUnit(u.marker(name), ""))
	}
	return errors.Join(err, spliceFiles(u.Root, []string{"skip", "exclude", mockOutputs}, func(text []byte, body *hclsyntax.Body) []splice {
		return append(markOmissions(text, body), useMocks(body)...)
	}))
}

func markOmissions(text []byte, body *hclsyntax.Body) (splices []splice) {
	mark := func(where hcl.Range, name, condition, withNeeds string) {
		splices = append(splices, splice{where, fmt.Sprintf(
			`dependency "torq_%s" {
  skip_outputs = true
  config_path  = format("%%s%s/%%s", get_env(%q), %s ? (%s ? %q : %q) : %q)
}`,
			name, markersSuffix, rootVariable, condition, withNeeds, omittedWithNeeds, omitted, kept)})
	}
	if skip := body.Attributes["skip"]; skip != nil && !readsDependency(skip) {
		mark(skip.SrcRange, "skip", spelling(text, skip), "false")
	}
	for _, block := range blocksOf(body, "exclude") {
		condition, actions := block.Body.Attributes["if"], block.Body.Attributes["actions"]
		if condition == nil || actions == nil || readsDependency(condition) || readsDependency(actions) {
			continue
		}
		flags := includedFlags{text: text, body: body}
		withNeeds := "false"
		if also := block.Body.Attributes["exclude_dependencies"]; also != nil {
			withNeeds = flags.spelling(also)
		}
		mark(block.Range(), "exclude", fmt.Sprintf(`%s && length(setintersection(%s, ["all", "all_except_output", "plan", "apply"])) > 0`,
			flags.spelling(condition), flags.spelling(actions)), withNeeds)
		splices = append(splices, flags.exposures()...)
	}
	return splices
}

func readsDependency(attribute *hclsyntax.Attribute) bool {
	return slices.ContainsFunc(attribute.Expr.Variables(), func(name hcl.Traversal) bool { return name.RootName() == "dependency" })
}

// useMocks lets a unit's locals read a file that has dependencies, though nothing is deployed yet.
func useMocks(body *hclsyntax.Body) (splices []splice) {
	for _, block := range blocksOf(body, "dependency") {
		mocks := block.Body.Attributes[mockOutputs]
		if mocks == nil || len(block.Body.Attributes) == 1 {
			continue
		}
		if allowed := block.Body.Attributes["mock_outputs_allowed_terraform_commands"]; allowed != nil {
			splices = append(splices, splice{allowed.SrcRange, ""})
		}
		if skip := block.Body.Attributes[skipOutputs]; skip != nil {
			splices = append(splices, splice{skip.SrcRange, skipOutputs + " = true"})
		} else {
			splices = append(splices, splice{mocks.NameRange, skipOutputs + " = true\n" + mockOutputs})
		}
	}
	return splices
}
