package catalog

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/validate"
	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/store"
)

var editableBlueprint = access.Editable{Noun: "blueprint", Actions: []string{"blueprint_changed"}}

// PolicyChange changes what admins have set for a blueprint. It leaves alone what is nil. An empty duration goes back to the
// blueprint's own.
type PolicyChange struct {
	Published                    *bool
	DefaultDuration, MaxDuration *string
	MaxEnvironments              *int
	// DisplayName, unless it is empty, beats the blueprint's own. Labels are names, shown beside its own.
	DisplayName *string
	Labels      *[]string
	// Annotations replace those of their names. An empty value removes one.
	Annotations map[string]string
}

// ChangePolicy publishes a blueprint, or sets its limits. They hold for later launches.
func (s *Service) ChangePolicy(ctx context.Context, caller access.Caller, ref BlueprintRef, change PolicyChange) (Blueprint, error) {
	ref.Branch, ref.Commit = "", ""
	_, err := s.DB.Edit(ctx, caller, editableBlueprint.Named(ref.Name), access.AuditAction{Action: "blueprint_changed"}, func(tx *store.Tx, diff *access.Diff) error {
		found, err := s.locate(tx, caller, ref)
		if err != nil {
			return err
		}
		parsed, _ := sources.ParseBlueprint(found.Path, found.Text)
		was := found.Policy
		space, spaceErr := tx.Limits(caller.Space)
		if err := cmp.Or(spaceErr, change.apply(parsed, &found.Policy, diff)); err != nil {
			return err
		}
		if err := errors.Join(checkWithin(space, "default_duration", was.DefaultDuration, found.Policy.DefaultDuration),
			checkWithin(space, "max_duration", was.MaxDuration, found.Policy.MaxDuration)); err != nil {
			return err
		}
		return tx.SetPolicy(found.Repository.ID, ref.Name, found.Policy)
	})
	if err != nil {
		return Blueprint{}, err
	}
	return s.Blueprint(ctx, caller, ref)
}

// checkWithin refuses a new duration past the space's limit. It would have no effect now, and a surprising one once
// that limit is raised.
func checkWithin(space store.Limits, field string, was, set time.Duration) error {
	if set == was || space.MaxDuration == 0 || set <= space.MaxDuration {
		return nil
	}
	return fault.Field(field, "%s is past the space's longest duration, %s; give less, or raise the space's limit first", spaces.FormatDurationLimit(set), spaces.FormatDurationLimit(space.MaxDuration))
}

func (c PolicyChange) apply(parsed *blueprint.Blueprint, policy *store.Policy, diff *access.Diff) error {
	wasPublished := LimitsOf(parsed, *policy).published
	policy.Published = cmp.Or(c.Published, policy.Published)
	diff.Note("published", strconv.FormatBool(wasPublished), strconv.FormatBool(LimitsOf(parsed, *policy).published))
	err := errors.Join(
		spaces.SetDurationLimit(diff, "default_duration", &policy.DefaultDuration, c.DefaultDuration),
		spaces.SetDurationLimit(diff, "max_duration", &policy.MaxDuration, c.MaxDuration),
		spaces.SetCountLimit(diff, "max_environments", &policy.MaxEnvironments, c.MaxEnvironments),
		c.applyListing(&policy.Listing, diff))
	// A commit may have lowered the blueprint's own longest, which must not keep an admin from changing something else.
	touched := c.DefaultDuration != nil || c.MaxDuration != nil
	if longest := LimitsOf(parsed, *policy).MaxDuration(); err == nil && touched && policy.DefaultDuration > longest {
		return fault.Field("default_duration", "the default duration, %s, is past the longest, %s; change one of them",
			blueprint.FormatDuration(policy.DefaultDuration), blueprint.FormatDuration(longest))
	}
	return err
}

func (c PolicyChange) applyListing(listing *store.Listing, diff *access.Diff) (err error) {
	before := *listing
	listing.DisplayName, listing.Labels = *cmp.Or(c.DisplayName, &listing.DisplayName), *cmp.Or(c.Labels, &listing.Labels)
	listing.Annotations, err = spaces.MergeAnnotations(listing.Annotations, c.Annotations, diff)
	diff.Note("display_name", before.DisplayName, listing.DisplayName)
	diff.Note("labels", strings.Join(before.Labels, ", "), strings.Join(listing.Labels, ", "))
	err = cmp.Or(err, validate.Line("display_name", listing.DisplayName), validate.Count("labels", len(listing.Labels)))
	for _, name := range listing.Labels {
		err = cmp.Or(err, validate.NonEmptyLine("labels", name))
	}
	return err
}
