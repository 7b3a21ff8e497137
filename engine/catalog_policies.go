package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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
}

func limitsOf(parsed *blueprint.Blueprint, policy store.Policy) limits {
	l := limits{published: parsed.Metadata.SelfService, longest: cmp.Or(policy.MaxDuration, parsed.MaxDuration), environments: policy.MaxEnvironments}
	l.usual = min(cmp.Or(policy.DefaultDuration, parsed.DefaultDuration, defaultDuration), l.bound())
	if policy.Published != nil {
		l.published = *policy.Published
	}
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
		return time.Time{}, fmt.Errorf("the blueprint allows %s at most, so the environment must expire", blueprint.FormatDuration(l.longest))
	case launch.NoExpiry:
		return time.Time{}, nil
	case launch.Duration == "":
		return now.Add(l.usual), nil
	}
	duration, err := blueprint.ParseDuration(launch.Duration)
	if err == nil && duration > l.bound() {
		err = fmt.Errorf("the blueprint allows %s at most, and not %s; ask for less", blueprint.FormatDuration(l.bound()), launch.Duration)
	}
	return now.Add(duration), err
}

func (l limits) checkRoom(tx *store.Tx, env store.Environment) error {
	if l.environments == 0 {
		return nil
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
	err := e.administer(ctx, caller, auditedAction{"blueprint_changed", ref.Name, change.describe()}, func(tx *store.Tx) error {
		found, err := locate(tx, caller.Space, ref)
		if err != nil {
			return err
		}
		if err := change.apply(&found.policy); err != nil {
			return err
		}
		return tx.SetPolicy(found.repository.ID, ref.Name, found.policy)
	})
	if err != nil {
		return Blueprint{}, err
	}
	return e.Blueprint(ctx, caller, ref)
}

func (c PolicyChange) apply(policy *store.Policy) error {
	policy.Published = cmp.Or(c.Published, policy.Published)
	if c.MaxEnvironments != nil {
		if policy.MaxEnvironments = *c.MaxEnvironments; policy.MaxEnvironments < 0 {
			return badField("max_environments", "the most live environments cannot be below 0, which is no limit")
		}
	}
	err := errors.Join(c.relist(&policy.Listing),
		inField("default_duration", setDuration(&policy.DefaultDuration, c.DefaultDuration)),
		inField("max_duration", setDuration(&policy.MaxDuration, c.MaxDuration)))
	if err == nil && policy.MaxDuration > 0 && policy.DefaultDuration > policy.MaxDuration {
		return badField("default_duration", "the default duration, %s, is past the longest, %s; change one of them",
			blueprint.FormatDuration(policy.DefaultDuration), blueprint.FormatDuration(policy.MaxDuration))
	}
	return err
}

func (c PolicyChange) relist(listing *store.Listing) (err error) {
	listing.DisplayName, listing.Labels = *cmp.Or(c.DisplayName, &listing.DisplayName), *cmp.Or(c.Labels, &listing.Labels)
	listing.Annotations, err = annotate(listing.Annotations, c.Annotations)
	err = cmp.Or(err, checkLine("display_name", listing.DisplayName), checkCount("labels", len(listing.Labels)))
	for _, name := range listing.Labels {
		err = cmp.Or(err, checkWord("labels", name))
	}
	return err
}

func setDuration(to *time.Duration, text *string) (err error) {
	if text != nil && *text == "" {
		*to = 0
	} else if text != nil {
		*to, err = blueprint.ParseDuration(*text)
	}
	return err
}

// describe is for the audit log.
func (c PolicyChange) describe() string {
	var parts []string
	if c.Published != nil {
		parts = append(parts, fmt.Sprint("published=", *c.Published))
	}
	if c.DefaultDuration != nil {
		parts = append(parts, "default_duration="+*c.DefaultDuration)
	}
	if c.MaxDuration != nil {
		parts = append(parts, "max_duration="+*c.MaxDuration)
	}
	if c.MaxEnvironments != nil {
		parts = append(parts, fmt.Sprint("max_environments=", *c.MaxEnvironments))
	}
	if c.DisplayName != nil {
		parts = append(parts, fmt.Sprintf("display_name=%q", *c.DisplayName))
	}
	if c.Labels != nil {
		parts = append(parts, fmt.Sprintf("labels=%q", *c.Labels))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Annotations)) {
		parts = append(parts, fmt.Sprintf("%s=%q", name, c.Annotations[name]))
	}
	return strings.Join(parts, " ")
}
