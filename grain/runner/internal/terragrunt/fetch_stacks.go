package terragrunt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

const (
	// casSetting has Terragrunt turn a relative source into one of its own store, and demands plain text of it.
	casSetting = "update_source_with_cas"
	casScheme  = "cas::"
	// fetchStack has Terragrunt fetch one source, and nothing that the source names.
	fetchStack = "unit \"fetched\" {\n  source = %s\n  path = \"fetched\"\n  no_validation = true\n}\n"
)

// IsRemote tells a stack's source that Terragrunt fetches from a folder of this machine. dir has the stack's file.
func IsRemote(source, dir string) bool {
	return !filepath.IsAbs(source) && !strings.HasPrefix(source, ".") && !exists(dir, source)
}

// AskForStackSources has every stack below root make CallStackSource for each source that may be remote.
func AskForStackSources(root string) error {
	return spliceFiles(root, []string{"source"}, func(text []byte, body *hclsyntax.Body) (splices []splice) {
		dir := filepath.Dir(body.SrcRange.Filename)
		for _, block := range slices.Concat(blocksOf(body, "unit"), blocksOf(body, "stack")) {
			source, known := block.Body.Attributes["source"], evaluate(block.Body, "source", root, dir, dir)
			if source == nil || strings.Contains(spelling(text, source), CallStackSource) || known != "" && !IsRemote(known, dir) {
				continue
			}
			splices = append(splices, splice{source.SrcRange,
				fmt.Sprintf(`source = run_cmd("--terragrunt-quiet", %s, %q, %s)`, callStandIn, CallStackSource, spelling(text, source))})
			if setting := block.Body.Attributes[casSetting]; setting != nil {
				splices = append(splices, splice{setting.SrcRange, ""})
			}
		}
		return splices
	})
}

var fetchPreamble = regexp.MustCompile(`(?s)^.*Original error: Failed to fetch (\S+) \S+ for fetched `)

// FetchStackSource has Terragrunt fetch a unit or a stack into the empty folder scratch, and returns where it lies.
func (u *Unit) FetchStackSource(ctx context.Context, source, scratch string) (string, error) {
	stack, fetched := filepath.Join(scratch, "stack"), filepath.Join(scratch, "fetched")
	// Terragrunt looks for more stacks in what it has fetched, but not behind a link.
	err := errors.Join(os.Mkdir(stack, 0o700), os.Mkdir(fetched, 0o700), os.Symlink(fetched, filepath.Join(stack, stackDir)),
		overwrite(filepath.Join(stack, stackFile), fmt.Appendf(nil, fetchStack, hclwrite.TokensForValue(cty.StringVal(source)).Bytes())))
	if err != nil {
		return "", err
	}
	alone := &Unit{Root: scratch, Dir: stack, Binary: u.Binary, StandIn: u.StandIn, Environ: u.Environ, Stdout: u.Stdout, Stderr: u.Stderr}
	if err := alone.command(ctx, u.Stdout, "stack", "generate"); err != nil {
		// The rest is about the stack that was made up here.
		return "", fmt.Errorf("a stack's source cannot be fetched: %s", fetchPreamble.ReplaceAllString(err.Error(), "$1: "))
	}
	return filepath.Join(fetched, "fetched"), nil
}

// ResolveStoredSources edits the units below dir whose modules are in Terragrunt's own store, which another machine lacks. resolve
// returns a folder with the content of such an address.
func ResolveStoredSources(dir string, resolve func(address string) (string, error)) (err error) {
	spliceErr := spliceFiles(dir, []string{casScheme}, func(_ []byte, body *hclsyntax.Body) (splices []splice) {
		for _, block := range blocksOf(body, "terraform") {
			address, below, _ := strings.Cut(evaluate(block.Body, "source", dir, dir, dir), "//")
			if !strings.HasPrefix(address, casScheme) {
				continue
			}
			folder, resolveErr := resolve(address)
			err = errors.Join(err, resolveErr)
			local := hclwrite.TokensForValue(cty.StringVal(folder + "//" + below)).Bytes()
			splices = append(splices, splice{block.Body.Attributes["source"].Expr.Range(), string(local)})
			if setting := block.Body.Attributes[casSetting]; setting != nil {
				splices = append(splices, splice{setting.SrcRange, ""})
			}
		}
		return splices
	})
	return errors.Join(err, spliceErr)
}
