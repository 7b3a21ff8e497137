package engine

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/torq-env/torq/store"
)

const defaultSpace = "default"

var spaceName = regexp.MustCompile(`^[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?$`)

// Space is a space, and the caller's role there.
type Space struct {
	Name string
	Role Role
}

// Spaces lists the spaces in which the caller has a role.
func (e *Engine) Spaces(ctx context.Context, caller Caller) (spaces []Space, err error) {
	err = e.store.Read(ctx, func(tx *store.Tx) error {
		names, err := tx.Spaces()
		for _, name := range names {
			if role := caller.In(name).Role(); role != "" {
				spaces = append(spaces, Space{name, role})
			}
		}
		return err
	})
	return spaces, err
}

// CreateSpace adds an empty space. It needs an admin of all spaces.
func (e *Engine) CreateSpace(ctx context.Context, caller Caller, name string) error {
	return e.administer(ctx, caller.In(AllSpaces), auditedAction{action: "space_created", target: name}, func(tx *store.Tx) error {
		if !spaceName.MatchString(name) {
			return badField("name", "%q cannot be the name of a space; use up to 63 lower-case letters, digits, - and _, with a letter or digit at each end", name)
		}
		if exists, err := tx.HasSpace(name); exists || err != nil {
			return cmp.Or(err, failure(ErrRefused, "there is a space %q already", name))
		}
		return tx.AddSpace(name)
	})
}

// SpaceAnnotations returns what clients keep with the caller's space.
func (e *Engine) SpaceAnnotations(ctx context.Context, caller Caller) (map[string]string, error) {
	return readAs(ctx, e, caller, Viewer, func(tx *store.Tx) (map[string]string, error) { return tx.SpaceAnnotations(caller.Space) })
}

// AnnotateSpace replaces the annotations that are given. An empty value removes one.
func (e *Engine) AnnotateSpace(ctx context.Context, caller Caller, changes map[string]string) error {
	_, err := e.edit(ctx, caller, editableSpace.named(caller.Space), auditedAction{action: "space_changed"}, func(tx *store.Tx, noted *differences) error {
		annotations, err := tx.SpaceAnnotations(caller.Space)
		if err == nil {
			annotations, err = annotate(annotations, changes, noted)
		}
		if err != nil {
			return err
		}
		return tx.SetSpaceAnnotations(caller.Space, annotations)
	})
	return err
}

// RemoveSpace removes a space and all that it holds. It needs an admin of all spaces.
func (e *Engine) RemoveSpace(ctx context.Context, caller Caller, name string) error {
	var repositories []store.Repository
	err := e.administer(ctx, caller.In(AllSpaces), auditedAction{action: "space_removed", target: name}, func(tx *store.Tx) (err error) {
		if err := checkRemovable(tx, name); err != nil {
			return err
		}
		if repositories, err = tx.Repositories(name); err != nil {
			return err
		}
		return tx.RemoveSpace(name)
	})
	if err != nil {
		return err
	}
	for _, repository := range repositories {
		// What a sync under way leaves is pruned later.
		_ = e.removeMirrors(repository)
	}
	return nil
}

func checkRemovable(tx *store.Tx, name string) error {
	exists, existsErr := tx.HasSpace(name)
	live, err := tx.LiveNames(name)
	const named = 5
	switch err = errors.Join(existsErr, err); {
	case err != nil:
		return err
	case !exists:
		return failure(ErrNotFound, "there is no space %q; `torq space list` shows those there are", name)
	case name == defaultSpace:
		return failure(ErrRefused, "the space %q cannot be removed: commands work in it unless they are told another", name)
	case len(live) > named:
		live = append(live[:named], "and more")
	case len(live) == 0:
		return nil
	}
	return failure(ErrRefused, "the space %q has live environments (%s); end them first", name, strings.Join(live, ", "))
}
