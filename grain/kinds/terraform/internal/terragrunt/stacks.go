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

	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

// GenerateStacks writes out the units of every stack in or below the folder.
func (u *Unit) GenerateStacks(ctx context.Context) error {
	found, err := scan(u.Dir)
	if err != nil || len(found.stacks) == 0 {
		return err
	}
	if err := AskForStackSources(u.Root); err != nil {
		return err
	}
	err = u.run(ctx, "stack", "generate")
	if err != nil && !u.hasCommand(ctx, "stack") && ctx.Err() == nil {
		return errors.New(u.inRepository(filepath.Join(found.stacks[0], tgconfig.StackFile)) +
			" is a stack, and this version of Terragrunt has no stacks; give the grain a `tg-version` of 0.79 or later")
	}
	return err
}

// OutermostStack returns the first folder with a stack on the way from top down to unit, or "".
func OutermostStack(top, unit string) (stack string) {
	for dir := unit; tgconfig.Within(dir, top); dir = filepath.Dir(dir) {
		if tgconfig.IsStack(disk, dir) {
			stack = dir
		}
	}
	return stack
}

// templates returns the local folders from which the stacks copy their units and nested stacks.
func templates(r *tfconfig.Reader, stacks []string) (dirs []string) {
	for _, dir := range stacks {
		for _, block := range parseFile(filepath.Join(dir, tgconfig.StackFile)).Blocks {
			if source := stackSource(r, dir, block); source != "" {
				dirs = append(dirs, tfconfig.Join(dir, source))
			}
		}
	}
	return dirs
}

// stackSource evaluates the source of a block of the stack in dir. It is "" if it is not known.
func stackSource(r *tfconfig.Reader, dir string, block *hclsyntax.Block) string {
	c := configAt(r, dir)
	return c.NewFile(filepath.Join(c.Dir, tgconfig.StackFile), c.Dir).Text(block.Body, "source")
}

// stacksDependedOn returns the folders of the stacks that the unit's dependencies plainly name.
func (c config) stacksDependedOn() (stacks []string) {
	c.Load(filepath.Join(c.Dir, tgconfig.AutoIncludeFile), c.Dir)
	for _, f := range c.Files {
		for _, block := range tfconfig.NativeBlocks(f.Body, "dependency") {
			named := f.Text(block.Body, "config_path")
			dir := strings.TrimSuffix(c.Abs(f.Resolve(named)), "/"+tgconfig.StackFile)
			if named != "" && tgconfig.IsStack(disk, dir) {
				stacks = append(stacks, dir)
			}
		}
	}
	return stacks
}

// IsGenerated is true of a folder that one of the stacks has generated.
func IsGenerated(dir string, stacks []string) bool {
	return slices.ContainsFunc(stacks, func(stack string) bool { return tgconfig.Within(dir, filepath.Join(stack, tgconfig.StackDir)) })
}

const (
	// casSetting makes Terragrunt rewrite a relative source to its content store. The source must then be a literal.
	casSetting = "update_source_with_cas"
	casScheme  = "cas::"
	// fetchStack has Terragrunt fetch one source, and nothing that the source names.
	fetchStack = "unit \"fetched\" {\n  source = %s\n  path = \"fetched\"\n  no_validation = true\n}\n"
)

// IsRemote reports whether a source of the stack in dir is an address, and not a local folder.
func IsRemote(source, dir string) bool {
	return !filepath.IsAbs(source) && !strings.HasPrefix(source, ".") && !exists(dir, source)
}

// AskForStackSources has every stack below root make CallStackSource for each source that may be remote.
func AskForStackSources(root string) error {
	reader := newReader(root)
	return editFiles(root, []string{"source"}, func(e *edit) {
		dir := filepath.Dir(e.path)
		for _, block := range tfconfig.NativeBlocks(e.native, "unit", "stack") {
			source, known := block.Body.Attributes["source"], stackSource(reader, dir, block)
			if source == nil || strings.Contains(e.expression(source), CallStackSource) || known != "" && !IsRemote(known, dir) {
				continue
			}
			e.replace(source.SrcRange,
				fmt.Sprintf(`source = run_cmd("--terragrunt-quiet", %s, %q, %s)`, callStandIn, CallStackSource, e.expression(source)))
			e.remove(block.Body, casSetting)
		}
	})
}

var fetchPreamble = regexp.MustCompile(`(?s)^.*Original error: Failed to fetch (\S+) \S+ for fetched `)

// FetchStackSource has Terragrunt fetch a unit or a stack into the empty folder scratch, and returns where it lies.
func (u *Unit) FetchStackSource(ctx context.Context, source, scratch string) (string, error) {
	stack, fetched := filepath.Join(scratch, "stack"), filepath.Join(scratch, "fetched")
	// Terragrunt looks for more stacks in what it has fetched, but not behind a link.
	if err := writeFiles(stack, map[string]string{tgconfig.StackFile: fmt.Sprintf(fetchStack, tfconfig.Quote(source))}); err != nil {
		return "", err
	} else if err := os.Mkdir(fetched, 0o700); err != nil {
		return "", err
	} else if err := os.Symlink(fetched, filepath.Join(stack, tgconfig.StackDir)); err != nil {
		return "", err
	}
	if err := u.at(scratch, stack, nil).run(ctx, "stack", "generate"); err != nil {
		// Drop the start of the message, which is about the temporary stack.
		return "", fmt.Errorf("a stack's source cannot be fetched: %s", fetchPreamble.ReplaceAllString(err.Error(), "$1: "))
	}
	return filepath.Join(fetched, "fetched"), nil
}

// ResolveStoredSources edits the units below dir whose modules are in Terragrunt's own store, which another machine
// lacks. resolve returns a folder with the content of such an address.
func ResolveStoredSources(dir string, resolve func(address string) (string, error)) error {
	var failed error
	err := editBlocks(dir, casScheme, "terraform", func(e *edit, block *hclsyntax.Block) {
		expression := tfconfig.Expr(block.Body, "source")
		source, _ := tfconfig.Text(tfconfig.Constant(expression))
		if address, below, _ := strings.Cut(source, "//"); strings.HasPrefix(address, casScheme) {
			folder, err := resolve(address)
			failed = errors.Join(failed, err)
			e.replace(expression.Range(), tfconfig.Quote(folder+"//"+below))
			e.remove(block.Body, casSetting)
		}
	})
	return errors.Join(failed, err)
}
