package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/torq-env/torq/store"
)

// maxListed bounds labels, collaborators and annotations alike.
const maxListed = 100

// Details are what people have said of an environment.
type Details = store.Details

// Collaborators may do to an environment what its owner may, but for choosing its collaborators.
type Collaborators = store.Collaborators

// Label is a name and its value.
type Label = store.Label

// Rename changes what an environment is called. Its templates go on reading the name that it was
// launched with, so that no resource and no state moves.
func (e *Engine) Rename(ctx context.Context, caller Caller, ref, name string) (Environment, error) {
	if err := cmp.Or(caller.Need(Member), checkWord("name", name), inField("name", checkName(name))); err != nil {
		return Environment{}, err
	}
	find := func(tx *store.Tx) (string, error) {
		if err := tx.LockLaunches(caller.Space); err != nil {
			return "", err
		}
		return byRef(caller, ref)(tx)
	}
	id, err := e.change(ctx, find, func(ev event) error {
		was := ev.env.Name
		if err := caller.needOwnerOr(Admin, ev.env); err != nil || name == was {
			return err
		} else if err := checkNotAnID(ev.tx, ev.env.Space, name); err != nil {
			return err
		}
		if err := ev.tx.Rename(ev.env, name); errors.Is(err, store.ErrNameTaken) {
			return nameTaken(name)
		} else if err != nil {
			return err
		}
		return ev.record(caller.Name, "renamed", "", "from "+was+" to "+name)
	})
	if err != nil {
		return Environment{}, err
	}
	return e.Environment(context.WithoutCancel(ctx), caller, id)
}

func checkNotAnID(tx *store.Tx, space, name string) error {
	if id, _ := tx.FindEnvironment(space, name); id == name {
		return &callerError{ErrRefused, fmt.Sprintf("%q is the id of another environment; choose another name", id), "name"}
	}
	return nil
}

func nameTaken(name string) error {
	return &callerError{ErrRefused, fmt.Sprintf("an environment named %q already exists, or was launched under that name; end it, or choose another name", name), "name"}
}

// Share replaces an environment's collaborators. It is for its owner, or an admin.
func (e *Engine) Share(ctx context.Context, caller Caller, ref string, with Collaborators) (Environment, error) {
	return e.command(ctx, caller, Member, ref, nil, func(ev event) error {
		if err := caller.needTo(ev.env.Name+" belongs to "+ev.env.Owner+", so choosing its collaborators", Admin); err != nil && caller.Name != ev.env.Owner {
			return err
		}
		ev.env.Details.Collaborators = with
		return saveDetails(ev, caller, "shared", "with "+cmp.Or(sharedWith(ev.env.Details), "nobody"))
	})
}

// Relabel removes labels, and then adds some. One replaces another of its name. Those of the blueprint can be covered, but not removed.
func (e *Engine) Relabel(ctx context.Context, caller Caller, ref string, add, remove []Label) (Environment, error) {
	return e.manage(ctx, caller, ref, nil, func(ev event) error {
		if err := checkCount("labels", max(len(add), len(remove))); err != nil {
			return err
		}
		ev.env.Details.Labels = relabelled(ev.env.Details.Labels, add, remove)
		var pairs []string
		for _, label := range ev.env.Details.Labels {
			pairs = append(pairs, label.Name+"="+label.Value)
		}
		return saveDetails(ev, caller, "labelled", cmp.Or(strings.Join(pairs, ", "), "with the blueprint's labels alone"))
	})
}

// relabelled keeps a label in its place when its value changes, since Terraform compares lists in order.
func relabelled(old, add, remove []Label) (labels []Label) {
	add = slices.Clone(add)
	for _, label := range old {
		if at := slices.IndexFunc(add, func(added Label) bool { return added.Name == label.Name }); at >= 0 {
			labels = append(labels, add[at])
			add = slices.Delete(add, at, at+1)
		} else if !slices.Contains(remove, label) {
			labels = append(labels, label)
		}
	}
	return append(labels, add...)
}

func saveDetails(ev event, caller Caller, kind, message string) error {
	if err := checkDetails(ev.env.Details); err != nil {
		return err
	}
	return errors.Join(ev.tx.SaveDetails(ev.env), ev.record(caller.Name, kind, "", message))
}

func collaborators(details Details) []string {
	if details.OnBehalfOf == "" {
		return details.Collaborators.People
	}
	return append([]string{details.OnBehalfOf}, details.Collaborators.People...)
}

func sharedWith(details Details) string {
	if details.Collaborators.AllMembers {
		return "all members of the space"
	}
	return strings.Join(collaborators(details), ", ")
}

func (c Caller) collaboratesOn(env *store.Environment) bool {
	return env.Details.Collaborators.AllMembers || slices.ContainsFunc(collaborators(env.Details), c.isKnownAs)
}

func checkDetails(details Details) error {
	people := collaborators(details)
	if err := cmp.Or(checkCount("collaborators", len(people)), checkCount("labels", len(details.Labels))); err != nil {
		return err
	}
	err := checkAnnotations(details.Annotations)
	for _, person := range people {
		err = errors.Join(err, checkWord("collaborators", person))
	}
	for i, label := range details.Labels {
		err = errors.Join(err, checkWord("labels", label.Name), checkLine("labels", label.Value))
		if strings.Contains(label.Name, "=") {
			err = errors.Join(err, badField("labels", "a label's name cannot have an = in it"))
		} else if slices.ContainsFunc(details.Labels[:i], func(earlier Label) bool { return earlier.Name == label.Name }) {
			err = errors.Join(err, badField("labels", "the label %.100q is given twice; a label has one value", label.Name))
		}
	}
	return err
}

// annotate returns the annotations with some replaced. An empty value removes one.
func annotate(old, changes map[string]string) (map[string]string, error) {
	annotations := merged(old, changes)
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	return annotations, checkAnnotations(annotations)
}

func checkAnnotations(annotations map[string]string) error {
	err := checkCount("annotations", len(annotations))
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		if err == nil {
			err = cmp.Or(checkWord("annotations", name), checkDescriptionOf(name, annotations[name]))
		}
	}
	return err
}

func checkDescriptionOf(field, text string) error {
	if checkDescription(text) != nil {
		return badField(field, "%.100s must be text of up to %d bytes", field, maxDescription)
	}
	return nil
}

func checkCount(field string, count int) error {
	if count > maxListed {
		return badField(field, "there may be %d %s at most", maxListed, field)
	}
	return nil
}

func checkWord(field, text string) error {
	if text == "" {
		return badField(field, "%s: a name cannot be empty", field)
	}
	return checkLine(field, text)
}

func checkLine(field, text string) error {
	if len(text) > maxDescription || strings.ContainsFunc(text, unicode.IsControl) {
		return badField(field, "%.100q does not fit in %s; use one line of up to %d bytes", text, field, maxDescription)
	}
	return nil
}
