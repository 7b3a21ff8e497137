// Package note is a toy kind of grain, which writes one file into the folder $CLOUD. It shows all that a kind needs.
package note

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/workspace"
)

// Kind is the kind note.
var Kind note

type note struct{}

func (note) Name() string { return "note" }

func (note) Traits() grain.Traits {
	return grain.HasSource | grain.Plans | grain.Rerunnable | grain.DetectsDrift
}

func (note) Keys() []kind.Key {
	return append(kind.Builtins("scripts"),
		kind.Key{Name: "file", Type: kind.Text, About: "The name of the file.", Required: true, Immutable: true, Check: checkName},
		kind.Key{Name: "body", Type: kind.Value, About: "What follows the heading."},
		kind.Key{Name: "footer", Type: kind.Source, About: "A file that ends the note."},
		kind.Key{Name: "post-write", Type: kind.Hook, About: "Runs once the note is written."},
	)
}

func checkName(name string) error {
	if name != filepath.Base(name) {
		return errors.New("give a file's name, without a folder")
	}
	return nil
}

func (note) Check(folder kind.Folder) error {
	if !slices.Contains(folder.Names, "heading.txt") {
		return folder.Lacks("heading.txt")
	}
	return nil
}

func (note) Driver(w *workspace.Workspace) kind.Driver { return driver{w} }

type driver struct{ *workspace.Workspace }

func (d driver) path() string { return filepath.Join(d.Environ["CLOUD"], d.Spec.Values["file"].Text()) }

func (d driver) Prepare(ctx context.Context) error {
	if err := d.Workspace.Prepare(ctx); err != nil {
		return err
	}
	existing := 0
	if _, missing := os.Stat(d.path()); missing == nil {
		existing = 1
	}
	return d.Claim(ctx, grain.Backend{Type: "note", Address: d.path()}, existing)
}

// Plan puts the whole new text in the bundle, so that Apply writes exactly what was approved.
func (d driver) Plan(ctx context.Context) (plan kind.Plan, err error) {
	current, missing := os.ReadFile(d.path())
	action := "update"
	if missing != nil {
		action = "create"
	}
	if d.PlansRemoval() {
		action = "destroy"
	} else if plan.Bundle, err = d.compose(ctx); err != nil {
		return plan, err
	}
	plan.Digest, plan.Text = digest(plan.Bundle), string(plan.Bundle)
	if plan.NoChanges = string(current) == plan.Text; !plan.NoChanges {
		plan.Changes = grain.Changes{{Action: action, Address: filepath.Base(d.path())}}
	}
	plan.JSON, err = json.Marshal(map[string]string{"text": plan.Text})
	return plan, err
}

func digest(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

func (d driver) compose(ctx context.Context) ([]byte, error) {
	footerPath, err := d.Locate(ctx, d.Spec.Paths["footer"])
	if err != nil {
		return nil, err
	}
	heading, headingErr := os.ReadFile(filepath.Join(d.SourceDir, "heading.txt"))
	footer, footerErr := os.ReadFile(footerPath)
	return slices.Concat(heading, []byte(d.Spec.Values["body"].Text()+"\n"), footer), errors.Join(headingErr, footerErr)
}

func (d driver) Apply(ctx context.Context, plan kind.Plan) error {
	if digest(plan.Bundle) != plan.Digest {
		return errors.New("this is not the plan that was approved")
	} else if err := d.BeginApply(ctx, grain.Intent{PlanDigest: plan.Digest, NoChanges: plan.NoChanges}); err != nil {
		return err
	} else if d.PlansRemoval() {
		return os.RemoveAll(d.path())
	} else if err := os.WriteFile(d.path(), plan.Bundle, 0o600); err != nil {
		return err
	}
	path, err := json.Marshal(d.path())
	if err != nil {
		return err
	}
	d.Outputs = map[string]grain.Output{"path": {Value: path, Type: json.RawMessage(`"string"`)}}
	return d.RunHook(ctx, "post-write", d.Environ)
}
