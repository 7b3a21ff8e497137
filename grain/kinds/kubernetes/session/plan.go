package session

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/tidwall/sjson"
	"sigs.k8s.io/yaml"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
)

// Change is what a plan does to one object. Before is nil for one to create, and After for one to destroy.
type Change struct {
	Ref           manifest.Ref
	Before, After manifest.Object
	// Why is a remark for the plan's reader, such as "changed outside torq".
	Why string
	// Adopts is true if the object was not the grain's before, and Runs of a Helm hook.
	Adopts, Runs bool
}

var byHarm = []string{"destroy", "import", "update", "create", "run"}

func (c Change) Action() string {
	switch {
	case c.Runs:
		return "run"
	case c.After == nil:
		return "destroy"
	case c.Before == nil:
		return "create"
	case c.Adopts:
		return "import"
	}
	return "update"
}

// serverFields change without anybody asking. kubectl's annotation repeats the whole object, a Secret's data too.
var serverFields = []string{
	"status", "metadata.uid", "metadata.resourceVersion", "metadata.generation", "metadata.creationTimestamp", "metadata.managedFields",
	manifest.AnnotationPath("kubectl.kubernetes.io/last-applied-configuration"), manifest.AnnotationPath("deployment.kubernetes.io/revision"),
	manifest.AnnotationPath("deprecated.daemonset.template.generation"), manifest.AnnotationPath(OwnerMark),
}

// OwnerMark is the annotation or the label that says which grain made something.
const OwnerMark = "torq/owner"

func essence(o manifest.Object) manifest.Object {
	for _, field := range serverFields {
		if o.Get(field).Exists() {
			o, _ = sjson.DeleteBytes(o, field) // the path is valid
		}
	}
	if annotations := o.Get("metadata.annotations"); annotations.Exists() && len(annotations.Map()) == 0 {
		o, _ = sjson.DeleteBytes(o, "metadata.annotations")
	}
	return o
}

// Differ reports whether two versions of an object differ in more than what the server keeps for itself.
func Differ(before, after manifest.Object) bool {
	before, after = essence(before), essence(after)
	return !bytes.Equal(before, after) && lines(before, after) != ""
}

// lines returns a unified diff of two objects as YAML, without its header.
func lines(before, after manifest.Object) string {
	text := func(o manifest.Object) []byte {
		if o == nil {
			return nil
		}
		converted, _ := yaml.JSONToYAML(o) // it is valid JSON
		return converted
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("before", text(before), "after", text(after))), "+++ after\n")
	return hunks
}

// Fingerprint identifies what the changes do, and to which objects. It ignores the lines around a changed one.
func Fingerprint(changes []Change) string {
	hash := sha256.New()
	for _, c := range changes {
		fmt.Fprintln(hash, c.Action(), c.Ref, c.Before.UID())
		if c.Before == nil || c.After == nil {
			continue
		}
		for line := range strings.Lines(lines(essence(c.Before), essence(c.After))) {
			if line[0] == '+' || line[0] == '-' {
				fmt.Fprint(hash, line)
			}
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// ErrStale is the error of an approved plan whose Fingerprint is no longer that of what an apply would do.
const ErrStale kind.Stale = "the cluster has changed since the plan was made"

type shownChange struct {
	Address string          `json:"address"`
	Action  string          `json:"action"`
	Before  manifest.Object `json:"before"`
	After   manifest.Object `json:"after"`
}

// NewPlan describes changes, and the post-install hook that follows them. The driver seals it.
func (s *Session) NewPlan(ctx context.Context, changes []Change, hook string) (plan kind.Plan, err error) {
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(slices.Index(byHarm, a.Action())-slices.Index(byHarm, b.Action()), cmp.Compare(a.Ref.String(), b.Ref.String()))
	})
	var text strings.Builder
	all := []shownChange{}
	for _, c := range changes {
		one := shownChange{Address: c.Ref.String(), Action: c.Action()}
		if one.Before, err = s.shown(c.Before, c.After, "old"); err != nil {
			return plan, err
		} else if one.After, err = s.shown(c.After, c.Before, "new"); err != nil {
			return plan, err
		}
		all = append(all, one)
		if line := (grain.Change{Action: one.Action, Address: one.Address}); len(plan.Changes) == 0 || plan.Changes[len(plan.Changes)-1] != line {
			plan.Changes = append(plan.Changes, line)
		}
		fmt.Fprintf(&text, "# %s %s%s\n%s\n", one.Action, one.Address, remark(c, one), lines(one.Before, one.After))
	}
	digest, err := s.hookDigest(ctx, hook)
	// A script that has changed needs an approval, even if no object has.
	if digest != "" && !s.PlansRemoval() && s.Action != grain.Drift && (len(changes) > 0 || digest != s.Hook) {
		plan.Changes = append(plan.Changes, grain.Change{Action: "run", Address: hook})
		fmt.Fprintf(&text, "# run %s\n%s\n", hook, s.Spec.Hooks[hook].Script.Path)
	}
	if plan.NoChanges = len(plan.Changes) == 0; plan.NoChanges {
		text.WriteString("No changes.\n")
	}
	plan.Text = strings.TrimRight(text.String(), "\n") + "\n"
	if err == nil {
		plan.JSON, err = json.Marshal(map[string][]shownChange{"objects": all})
	}
	return plan, err
}

func remark(c Change, shown shownChange) string {
	switch {
	case c.Why != "":
		return " (" + c.Why + ")"
	case c.Action() == "update" && bytes.Equal(shown.Before, shown.After):
		return " (only sensitive values change)"
	}
	return ""
}
