package terragrunt

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

// No version's graph says which units are skipped. So each `skip` and `exclude` becomes a dependency
// on one of these empty units, and Terragrunt evaluates it, with the unit's includes and locals.
const (
	kept             = "kept"
	omitted          = "omitted"
	omittedWithNeeds = "omitted-with-dependencies"
)

const (
	// witness is an empty unit that every candidate is made to depend on. If that edge is missing,
	// Terragrunt silently skipped the configuration.
	witness = "witness"
	// markersSuffix names the folder beside the run's tree that holds these empty units.
	markersSuffix = "-markers"
)

func (u *Unit) addWitness(dir string) error {
	file := filepath.Join(dir, tgconfig.UnitFile)
	if !exists(dir, tgconfig.UnitFile) {
		file += ".json"
	}
	text, err := os.ReadFile(file)
	if err != nil || bytes.Contains(text, []byte("torq_witness")) {
		return err
	}
	path := tfconfig.Quote(u.marker(witness))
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

// addMarkers edits the tree so that the graph shows which units are skipped, and which were read at all.
func (u *Unit) addMarkers(units []string) error {
	found, err := scan(u.Root)
	if err != nil {
		return err
	}
	for _, dir := range units {
		if err := u.addWitness(dir); err != nil {
			return err
		}
	}
	for _, dir := range found.configs {
		if err := overwrite(filepath.Join(dir, emptyModule), nil); err != nil {
			return err
		}
	}
	for _, name := range []string{witness, kept, omitted, omittedWithNeeds} {
		if err := writeEmptyUnit(u.marker(name), ""); err != nil {
			return err
		}
	}
	return editFiles(u.Root, []string{"skip", "exclude", mockOutputs}, func(e *edit) {
		markOmissions(e)
		useMocks(e)
	})
}

const omissionMarker = `dependency "torq_%s" {
  skip_outputs = true
  config_path  = format("%%s%s/%%s", get_env(%q), %s ? (%s ? %q : %q) : %q)
}`

// markOmissions replaces a file's `skip` and `exclude` by dependencies on markers.
func markOmissions(e *edit) {
	mark := func(where hcl.Range, name, condition, withNeeds string) {
		e.replace(where, fmt.Sprintf(omissionMarker, name, markersSuffix, rootVariable, condition, withNeeds, omittedWithNeeds, omitted, kept))
	}
	if skip := e.native.Attributes["skip"]; skip != nil && !readsDependency(skip) {
		mark(skip.SrcRange, "skip", e.expression(skip), "false")
	}
	for _, block := range tfconfig.NativeBlocks(e.native, "exclude") {
		condition, actions := block.Body.Attributes["if"], block.Body.Attributes["actions"]
		if condition == nil || actions == nil || readsDependency(condition) || readsDependency(actions) {
			continue
		}
		flags, withNeeds := includedFlags{edit: e}, "false"
		if also := block.Body.Attributes["exclude_dependencies"]; also != nil {
			withNeeds = flags.expression(also)
		}
		mark(block.Range(), "exclude", fmt.Sprintf(`%s && length(setintersection(%s, ["all", "all_except_output", "plan", "apply"])) > 0`,
			flags.expression(condition), flags.expression(actions)), withNeeds)
		if flags.used {
			exposeIncludes(e)
		}
	}
}

func readsDependency(attribute *hclsyntax.Attribute) bool {
	return slices.ContainsFunc(attribute.Expr.Variables(), func(name hcl.Traversal) bool { return name.RootName() == "dependency" })
}

// withIncludedFlags evaluates an expression with the includes' feature flags added. An exposed flag has only its
// default. A flag that is set from outside is a string, and is converted to the type of that default. In older versions
// `feature` may be null, which makes merge panic.
const withIncludedFlags = `[for feature in [merge(try({ for name, flag in feature : name => flag }, {}), ` +
	`{ for name, flag in merge(%s) : name => { name = name, value = try(` +
	`[for set in [feature[name].value] : jsondecode(substr(jsonencode(flag.default), 0, 1) == "\"" ? jsonencode(set) : set)][0], ` +
	`feature[name].value, flag.default) } })] : %s][0]`

// includedFlags lets a marker read the `feature` blocks of a file's includes. An `exclude` sees those, but before
// Terragrunt 1.1 a `dependency` sees only the file's own.
type includedFlags struct {
	edit *edit
	used bool
}

// expression returns the attribute's expression, in which each flag that the file lacks falls back on the includes.
func (f *includedFlags) expression(attribute *hclsyntax.Attribute) string {
	includes := tfconfig.NativeBlocks(f.edit.native, "include")
	if len(includes) == 0 || !slices.ContainsFunc(attribute.Expr.Variables(), f.lacks) {
		return f.edit.expression(attribute)
	}
	f.used = true
	var sources []string
	for _, include := range includes {
		exposed := "include"
		if len(include.Labels) > 0 && include.Labels[0] != "" {
			exposed = fmt.Sprintf("include[%q]", include.Labels[0])
		}
		sources = append(sources, "try("+exposed+".feature, {})")
	}
	return fmt.Sprintf(withIncludedFlags, strings.Join(sources, ", "), f.edit.expression(attribute))
}

// lacks reports whether variable refers to a feature flag that the file does not declare.
func (f *includedFlags) lacks(variable hcl.Traversal) bool {
	name, _ := variable[min(1, len(variable)-1)].(hcl.TraverseAttr)
	declares := func(block *hclsyntax.Block) bool { return slices.Contains(block.Labels, name.Name) }
	return variable.RootName() == "feature" && !slices.ContainsFunc(tfconfig.NativeBlocks(f.edit.native, "feature"), declares)
}

// exposeIncludes sets `expose = true` in each of the file's includes.
func exposeIncludes(e *edit) {
	for _, include := range tfconfig.NativeBlocks(e.native, "include") {
		body := "expose = true\n"
		for name, attribute := range include.Body.Attributes {
			if name != "expose" {
				body += name + " = " + e.expression(attribute) + "\n"
			}
		}
		e.replace(hcl.RangeBetween(include.OpenBraceRange, include.CloseBraceRange), "{\n"+body+"}")
	}
}
