package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/store"
)

const (
	defaultDuration = 2 * time.Hour
	longestDuration = 53 * 7 * 24 * time.Hour
)

// limits are what holds for a blueprint's environments: an admin's policy, or else the blueprint's own settings.
type limits struct {
	published bool
	// longest and environments are zero for no limit.
	usual, longest time.Duration
	environments   int
	// setter is who set the longest.
	setter string
}

func limitsOf(parsed *blueprint.Blueprint, policy store.Policy) limits {
	l := limits{published: parsed.Metadata.SelfService, longest: cmp.Or(policy.MaxDuration, parsed.MaxDuration), environments: policy.MaxEnvironments, setter: "the blueprint"}
	l.usual = min(cmp.Or(policy.DefaultDuration, parsed.DefaultDuration, defaultDuration), l.bound())
	if policy.Published != nil {
		l.published = *policy.Published
	}
	return l
}

// within narrows the limits to those of a space.
func (l limits) within(space store.Limits) limits {
	if space.MaxDuration > 0 && space.MaxDuration <= cmp.Or(l.longest, space.MaxDuration) {
		l.longest, l.setter = min(space.MaxDuration, l.bound()), "the space"
	}
	l.usual = min(l.usual, l.bound())
	return l
}

// bound is how long an environment that expires may last, extensions included.
func (l limits) bound() time.Duration { return cmp.Or(l.longest, longestDuration) }

// expiry is zero for never.
func (l limits) expiry(launch Launch, now time.Time) (time.Time, error) {
	switch {
	case launch.NoExpiry && launch.Duration != "":
		return time.Time{}, errors.New("give a duration or no expiry, not both")
	case launch.NoExpiry && l.longest > 0:
		return time.Time{}, fmt.Errorf("%s allows %s at most, so the environment must expire", l.setter, blueprint.FormatDuration(l.longest))
	case launch.NoExpiry:
		return time.Time{}, nil
	case launch.Duration == "":
		return now.Add(l.usual), nil
	}
	duration, err := blueprint.ParseDuration(launch.Duration)
	if err == nil && duration > l.bound() {
		err = fmt.Errorf("%s allows %s at most, and not %s; ask for less", l.setter, blueprint.FormatDuration(l.bound()), launch.Duration)
	}
	return now.Add(duration), err
}

func (l limits) checkRoom(tx *store.Tx, env store.Environment) error {
	if err := checkSpaceRoom(tx, env); err != nil || l.environments == 0 {
		return err
	}
	live, err := tx.CountLiveOfBlueprint(env.Space, store.CatalogEntry{Name: env.Blueprint, Repository: env.Repository})
	if err == nil && live >= l.environments {
		return failure(ErrRefused, "%s has reached its limit of live environments (%d); end one, or ask an admin to raise it", env.Blueprint, l.environments)
	}
	return err
}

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
func (e *Engine) ChangePolicy(ctx context.Context, caller Caller, ref BlueprintRef, change PolicyChange) (Blueprint, error) {
	ref.Branch, ref.Commit = "", ""
	_, err := e.edit(ctx, caller, editableBlueprint.named(ref.Name), auditedAction{action: "blueprint_changed"}, func(tx *store.Tx, noted *differences) error {
		found, err := e.locate(tx, caller, ref)
		if err != nil {
			return err
		}
		parsed, _ := parseBlueprint(found.Path, found.Text)
		was := found.policy
		space, spaceErr := tx.Limits(caller.Space)
		if err := cmp.Or(spaceErr, change.apply(parsed, &found.policy, noted)); err != nil {
			return err
		}
		if err := errors.Join(checkWithin(space, "default_duration", was.DefaultDuration, found.policy.DefaultDuration),
			checkWithin(space, "max_duration", was.MaxDuration, found.policy.MaxDuration)); err != nil {
			return err
		}
		return tx.SetPolicy(found.repository.ID, ref.Name, found.policy)
	})
	if err != nil {
		return Blueprint{}, err
	}
	return e.Blueprint(ctx, caller, ref)
}

// checkWithin refuses a new duration that would have no effect until, unseen, the space's limit is raised.
func checkWithin(space store.Limits, field string, was, set time.Duration) error {
	if set == was || space.MaxDuration == 0 || set <= space.MaxDuration {
		return nil
	}
	return badField(field, "%s is past the space's longest duration, %s; give less, or raise the space's limit first", LimitText(set), LimitText(space.MaxDuration))
}

func (c PolicyChange) apply(parsed *blueprint.Blueprint, policy *store.Policy, noted *differences) error {
	wasPublished := limitsOf(parsed, *policy).published
	policy.Published = cmp.Or(c.Published, policy.Published)
	noted.note("published", strconv.FormatBool(wasPublished), strconv.FormatBool(limitsOf(parsed, *policy).published))
	err := errors.Join(
		setDuration(noted, "default_duration", &policy.DefaultDuration, c.DefaultDuration),
		setDuration(noted, "max_duration", &policy.MaxDuration, c.MaxDuration),
		setMost(noted, "max_environments", &policy.MaxEnvironments, c.MaxEnvironments),
		c.relist(&policy.Listing, noted))
	// A commit may have lowered the blueprint's own longest, which must not keep an admin from changing something else.
	touched := c.DefaultDuration != nil || c.MaxDuration != nil
	if longest := limitsOf(parsed, *policy).bound(); err == nil && touched && policy.DefaultDuration > longest {
		return badField("default_duration", "the default duration, %s, is past the longest, %s; change one of them",
			blueprint.FormatDuration(policy.DefaultDuration), blueprint.FormatDuration(longest))
	}
	return err
}

func (c PolicyChange) relist(listing *store.Listing, noted *differences) (err error) {
	before := *listing
	listing.DisplayName, listing.Labels = *cmp.Or(c.DisplayName, &listing.DisplayName), *cmp.Or(c.Labels, &listing.Labels)
	listing.Annotations, err = annotate(listing.Annotations, c.Annotations, noted)
	noted.note("display_name", before.DisplayName, listing.DisplayName)
	noted.note("labels", strings.Join(before.Labels, ", "), strings.Join(listing.Labels, ", "))
	err = cmp.Or(err, checkLine("display_name", listing.DisplayName), checkCount("labels", len(listing.Labels)))
	for _, name := range listing.Labels {
		err = cmp.Or(err, checkWord("labels", name))
	}
	return err
}
