package terragrunt

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

const (
	stackFile = "terragrunt.stack.hcl"
	stackDir  = ".terragrunt-stack"
	// autoIncludeFile is what a stack adds to a unit that it generates.
	autoIncludeFile = "terragrunt.autoinclude.hcl"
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
	if err = u.command(ctx, u.Stdout, "stack", "generate"); err != nil && !u.knows(ctx, "stack") && ctx.Err() == nil {
		return errors.New(u.inRepository(filepath.Join(found.stacks[0], stackFile)) +
			" is a stack, and this version of Terragrunt has no stacks; give the grain a `tg-version` of 0.79 or later")
	}
	return err
}

// OutermostStack returns the first folder with a stack on the way from top down to unit, or "".
func OutermostStack(top, unit string) (stack string) {
	for dir := unit; isWithin(dir, top); dir = filepath.Dir(dir) {
		if exists(dir, stackFile) {
			stack = dir
		}
	}
	return stack
}

// templates returns the local folders that the stacks copy their units and stacks from.
func templates(root string, stacks []string) (dirs []string) {
	for _, dir := range stacks {
		for _, block := range parse(filepath.Join(dir, stackFile)).Blocks {
			if source := evaluate(block.Body, "source", root, dir, dir); source != "" {
				dirs = append(dirs, absolute(dir, source))
			}
		}
	}
	return dirs
}

func isWithin(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, dir+string(filepath.Separator))
}

// StacksDependedOn returns the folders of the stacks that the unit's dependencies plainly name.
func (u *Unit) StacksDependedOn() (stacks []string) {
	bodies, _ := u.configuration()
	for _, body := range append(bodies, parse(filepath.Join(u.Dir, autoIncludeFile))) {
		for _, block := range blocksOf(body, "dependency") {
			named := evaluate(block.Body, "config_path", u.Root, u.Dir, filepath.Dir(body.SrcRange.Filename))
			if dir := strings.TrimSuffix(absolute(u.Dir, named), string(filepath.Separator)+stackFile); named != "" && exists(dir, stackFile) {
				stacks = append(stacks, dir)
			}
		}
	}
	return stacks
}

// IsGenerated is true of a folder that one of the stacks has generated.
func IsGenerated(dir string, stacks []string) bool {
	return slices.ContainsFunc(stacks, func(stack string) bool { return isWithin(dir, filepath.Join(stack, stackDir)) })
}
