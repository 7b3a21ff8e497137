package terragrunt

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const (
	// unitVariable names the run's own unit.
	unitVariable = "TORQ_UNIT"
	// Unread is the folder, by its path in the run's tree, that a call is for if its outputs will not be read.
	Unread = ".torq-unread"
	// toUnread holds only for the run's own unit, since another may include the same file and read the outputs.
	toUnread = `config_path = get_terragrunt_dir() == get_env("` + unitVariable + `", "") ? "${get_env("` + rootVariable + `", "")}` +
		stubsSuffix + "/" + Unread + `" : %s`
)

// stubUnread leads each dependency that only orders the unit to an empty one. The real one need then have no outputs.
func (u *Unit) stubUnread() error {
	bodies, complete := u.configuration()
	if !complete {
		return nil
	}
	read, readsAny := dependenciesRead(bodies)
	var files []string
	for _, body := range bodies {
		if slices.ContainsFunc(blocksOf(body, "dependency"), func(block *hclsyntax.Block) bool { return !read[label(block)] }) {
			files = append(files, body.SrcRange.Filename)
		}
	}
	if readsAny || len(files) == 0 {
		return nil
	}
	err := writeStub(filepath.Join(u.Root+stubsSuffix, Unread))
	for _, file := range files {
		err = errors.Join(err, spliceFiles(file, []string{"config_path"}, func(text []byte, body *hclsyntax.Body) (splices []splice) {
			for _, block := range blocksOf(body, "dependency") {
				if path := block.Body.Attributes["config_path"]; path != nil && !read[label(block)] {
					splices = append(splices, splice{path.SrcRange, fmt.Sprintf(toUnread, spelling(text, path))})
				}
			}
			return splices
		}))
	}
	return err
}

func label(block *hclsyntax.Block) string { return strings.Join(block.Labels, ".") }

// dependenciesRead finds the names that follow the word dependency in any reference. readsAny is true if one has no name there.
func dependenciesRead(bodies []*hclsyntax.Body) (read map[string]bool, readsAny bool) {
	read = map[string]bool{}
	note := func(reference hcl.Traversal) {
		for i, step := range reference {
			if nameOf(step) != "dependency" {
				continue
			}
			name := ""
			if i+1 < len(reference) {
				name = nameOf(reference[i+1])
			}
			read[name], readsAny = true, readsAny || name == ""
		}
	}
	for _, body := range bodies {
		_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
			switch node := node.(type) {
			case *hclsyntax.ScopeTraversalExpr:
				note(node.Traversal)
			case *hclsyntax.RelativeTraversalExpr:
				note(node.Traversal)
			}
			return nil
		})
	}
	return read, readsAny
}
