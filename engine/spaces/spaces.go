// Package spaces manages spaces, with their parameters, credentials and limits. [Contents] is what a space offers to
// blueprints, against which a launch's inputs are checked.
package spaces

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/validate"
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/store"
)

type Service struct {
	DB      access.DB
	Agents  *agents.Service
	Sources *sources.Service
}

var editableSpace = access.Editable{Noun: "space", Actions: []string{"space_changed"}}

const defaultSpace = "default"

var spaceName = regexp.MustCompile(`^[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?$`)

// Space is a space, and the caller's role there.
type Space struct {
	Name string
	Role access.Role
}

// List lists the spaces in which the caller has a role.
func (s *Service) List(ctx context.Context, caller access.Caller) (spaces []Space, err error) {
	names, err := access.InTx(ctx, s.DB.Read, (*store.Tx).Spaces)
	for _, name := range names {
		if role := caller.In(name).Role(); role != "" {
			spaces = append(spaces, Space{name, role})
		}
	}
	return spaces, err
}

// Create adds an empty space. It needs an admin of all spaces.
func (s *Service) Create(ctx context.Context, caller access.Caller, name string) error {
	return s.DB.Administer(ctx, caller.In(access.AllSpaces), access.AuditAction{Action: "space_created", Target: name}, func(tx *store.Tx) error {
		if !spaceName.MatchString(name) {
			return fault.Field("name",
				"%q cannot be the name of a space; use up to 63 lower-case letters, digits, - and _, with a letter or digit at each end", name)
		}
		if exists, err := tx.HasSpace(name); exists || err != nil {
			return cmp.Or(err, fault.New(fault.ErrRefused, "there is a space %q already", name))
		}
		return tx.AddSpace(name)
	})
}

// Annotations returns what clients keep with the caller's space.
func (s *Service) Annotations(ctx context.Context, caller access.Caller) (map[string]string, error) {
	return access.ReadAs(ctx, s.DB, caller, access.Viewer, func(tx *store.Tx) (map[string]string, error) { return tx.SpaceAnnotations(caller.Space) })
}

// Annotate replaces the annotations that are given. An empty value removes one.
func (s *Service) Annotate(ctx context.Context, caller access.Caller, changes map[string]string) error {
	_, err := s.DB.Edit(ctx, caller, editableSpace.Change("space_changed", caller.Space), func(tx *store.Tx, diff *access.Diff) error {
		old, readErr := tx.SpaceAnnotations(caller.Space)
		annotations, err := MergeAnnotations(old, changes, diff)
		if err := cmp.Or(readErr, err); err != nil {
			return err
		}
		return tx.SetSpaceAnnotations(caller.Space, annotations)
	})
	return err
}

// Remove removes a space and all that it holds. It needs an admin of all spaces.
func (s *Service) Remove(ctx context.Context, caller access.Caller, name string) error {
	var repositories []store.Repository
	action := access.AuditAction{Action: "space_removed", Target: name}
	err := s.DB.Administer(ctx, caller.In(access.AllSpaces), action, func(tx *store.Tx) (err error) {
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
		_ = s.Sources.RemoveMirrors(repository)
	}
	return nil
}

func checkRemovable(tx *store.Tx, name string) error {
	exists, existsErr := tx.HasSpace(name)
	live, err := tx.LiveNames(name)
	const named = 5
	switch {
	case existsErr != nil || err != nil:
		return cmp.Or(existsErr, err)
	case !exists:
		return fault.New(fault.ErrNotFound, "there is no space %q; `torq space list` shows those there are", name)
	case name == defaultSpace:
		return fault.New(fault.ErrRefused, "the space %q cannot be removed: commands work in it unless they are told another", name)
	case len(live) > named:
		live = append(live[:named], "and more")
	case len(live) == 0:
		return nil
	}
	return fault.New(fault.ErrRefused, "the space %q has live environments (%s); end them first", name, strings.Join(live, ", "))
}

// MergeAnnotations returns the annotations with some replaced. An empty value removes one.
func MergeAnnotations(old, changes map[string]string, diff *access.Diff) (map[string]string, error) {
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		diff.Note(name, old[name], changes[name])
	}
	annotations := values.Merge(old, changes)
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	return annotations, validate.Annotations(annotations)
}
