package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/ansible"
)

const destroyPrefix = ansible.OnDestroy + "."

// playbook is a playbook with all that a grain gives it.
type playbook struct {
	source grain.Source
	// file is its real path, and root that of its repository.
	file, root string
	hook       string
	inputs     map[string]json.RawMessage
	// inventory is nil if the grain has none.
	inventory json.RawMessage
	arguments arguments
	// requirements is the folder of its installed roles and collections, if it asks for any.
	requirements string
}

func (p *playbook) dir() string { return filepath.Dir(p.file) }

func (d *driver) hasOnDestroy() bool {
	_, has := d.Spec.Paths[destroyPrefix+"source"]
	return has
}

// readPlaybooks returns the playbook to run. That of on-destroy follows the grain's own, so that a mistake in its keys
// is found, and its requirements are stored, before there is anything to tear down.
func (d *driver) readPlaybooks(ctx context.Context) (playbooks []*playbook, err error) {
	if !d.PlansRemoval() {
		own := &playbook{source: d.Spec.Source, hook: ansible.Hook}
		if err := d.readPlaybook(ctx, own, "", d.Spec.Inputs); err != nil {
			return nil, err
		}
		playbooks = append(playbooks, own)
	}
	if d.hasOnDestroy() {
		last := &playbook{source: d.Spec.Paths[destroyPrefix+"source"], hook: destroyPrefix + "scripts." + ansible.Hook}
		if err := d.readPlaybook(ctx, last, destroyPrefix, d.Spec.Pairs(destroyPrefix+"inputs")); err != nil {
			return nil, fmt.Errorf("%s: %w", ansible.OnDestroy, err)
		}
		playbooks = append(playbooks, last)
	}
	return playbooks, nil
}

// readPlaybook reads the keys that start with prefix.
func (d *driver) readPlaybook(ctx context.Context, p *playbook, prefix string, inputs map[string]grain.Value) (err error) {
	if p.file, err = d.Locate(ctx, p.source); err != nil {
		return err
	} else if info, err := os.Stat(p.file); err != nil || info.IsDir() {
		return fmt.Errorf("%s %w", p.source.Path, ansible.Kind.Check(kind.Folder{Path: p.source.Path}))
	}
	p.root, p.inputs = d.RootOf(p.source.Snapshot), map[string]json.RawMessage{}
	for name, value := range inputs {
		p.inputs[name] = kind.Typed(value)
	}
	if p.arguments, err = parseArguments(d.Spec.WordParts(prefix + ansible.ArgumentsKey)); err != nil {
		return fmt.Errorf("%s: %w", ansible.ArgumentsKey, err)
	}
	inventory, given := d.Spec.Values[prefix+ansible.InventoryKey]
	if !given && !p.arguments.has("--inventory") {
		inventory, given = d.Spec.Values[ansible.InventoryKey]
	}
	if given {
		if p.inventory, err = readInventory(inventory); err != nil {
			return fmt.Errorf("%s: %w", ansible.InventoryKey, err)
		}
	}
	return nil
}
