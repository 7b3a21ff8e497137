package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/torq-env/torq/store"
)

// Details are an environment's collaborators, labels and annotations.
type Details = store.Details

// Collaborators may do to an environment what its owner may, but for choosing its collaborators.
type Collaborators = store.Collaborators

// Label is a name and its value.
type Label = store.Label

// Share replaces an environment's collaborators. It is for its owner, or an admin.
func (e *Engine) Share(ctx context.Context, caller Caller, ref string, with Collaborators) (Environment, error) {
	return e.command(ctx, caller, Member, ref, nil, func(ev event) error {
		if err := caller.needTo(ownership(ev.env)+", so choosing its collaborators", Admin); err != nil && !caller.owns(ev.env) {
			return err
		}
		ev.env.Details.Collaborators = with
		if err := cmp.Or(checkDetails(ev.env.Details), bindCollaborators(ev.tx, &ev.env.Details)); err != nil {
			return err
		}
		return saveDetails(ev, caller, "shared", "with "+cmp.Or(sharedWith(ev.env.Details), "nobody"))
	})
}

// Relabel removes labels, and then adds some, each in place of any of its name. The blueprint's own labels can be
// overridden, but not removed.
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
	return env.Details.Collaborators.AllMembers || slices.ContainsFunc(collaborators(env.Details), c.isMeantIn(env.Details))
}

// isMeantIn tells whether a collaborator is the caller. A name that stood for nobody waits for whoever gets it.
func (c Caller) isMeantIn(details Details) func(person string) bool {
	return func(person string) bool {
		if id, bound := details.UserIDs[person]; bound {
			return id == c.ID()
		}
		return c.isKnownAs(person)
	}
}

// bindCollaborators notes which user or token each name or email stands for now.
func bindCollaborators(tx *store.Tx, details *Details) error {
	tokens, err := tx.Tokens()
	if err != nil {
		return err
	}
	// Whom it was launched for is not chosen again.
	behalf, wasBound := details.UserIDs[details.OnBehalfOf]
	details.UserIDs = map[string]string{}
	for _, person := range collaborators(*details) {
		if wasBound && person == details.OnBehalfOf {
			details.UserIDs[person] = behalf
			continue
		} else if slices.ContainsFunc(tokens, func(token Token) bool { return token.Name == person }) {
			details.UserIDs[person] = Caller{Name: person}.ID()
		}
		names, err := tx.UsersKnownAs(person)
		if err != nil {
			return err
		}
		for _, name := range names {
			user, err := tx.User(name)
			if err != nil {
				return err
			} else if asCaller(user).isKnownAs(person) {
				details.UserIDs[person] = user.ID
			}
		}
	}
	return nil
}

// stopSharingWith takes a user off the collaborators of every environment.
func stopSharingWith(tx *store.Tx, user Caller) error {
	shared, err := tx.SharedEnvironments()
	for i := 0; i < len(shared) && err == nil; i++ {
		isUser := user.isMeantIn(shared[i].Details)
		if !slices.ContainsFunc(collaborators(shared[i].Details), isUser) {
			continue
		}
		var env *store.Environment
		if env, err = tx.Environment(shared[i].ID); err != nil {
			break
		}
		env.Details.Collaborators.People = slices.DeleteFunc(env.Details.Collaborators.People, isUser)
		if isUser(env.Details.OnBehalfOf) {
			env.Details.OnBehalfOf = ""
		}
		err = tx.SaveDetails(env)
	}
	return err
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
