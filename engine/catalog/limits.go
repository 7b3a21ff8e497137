package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/store"
)

const (
	defaultDuration = 2 * time.Hour
	longestDuration = 53 * 7 * 24 * time.Hour
)

// Limits bound a blueprint's environments. They come from an admin's policy, or else from the blueprint's own settings.
type Limits struct {
	published bool
	// maxDuration and maxEnvironments are zero for no limit.
	defaultDuration, maxDuration time.Duration
	maxEnvironments              int
	// limitedBy is who set the longest.
	limitedBy string
}

// LimitsOf combines a blueprint's settings with the admins' policy for it.
func LimitsOf(parsed *blueprint.Blueprint, policy store.Policy) Limits {
	l := Limits{published: parsed.Metadata.SelfService, maxDuration: cmp.Or(policy.MaxDuration, parsed.MaxDuration), maxEnvironments: policy.MaxEnvironments, limitedBy: "the blueprint"}
	l.defaultDuration = min(cmp.Or(policy.DefaultDuration, parsed.DefaultDuration, defaultDuration), l.MaxDuration())
	if policy.Published != nil {
		l.published = *policy.Published
	}
	return l
}

// Within narrows the limits to those of a space.
func (l Limits) Within(space store.Limits) Limits {
	if space.MaxDuration > 0 && space.MaxDuration <= cmp.Or(l.maxDuration, space.MaxDuration) {
		l.maxDuration, l.limitedBy = min(space.MaxDuration, l.MaxDuration()), "the space"
	}
	l.defaultDuration = min(l.defaultDuration, l.MaxDuration())
	return l
}

// MaxDuration is how long an environment that expires may last, extensions included.
func (l Limits) MaxDuration() time.Duration { return cmp.Or(l.maxDuration, longestDuration) }

// Expiry returns when a launch with the asked duration expires, or zero for never.
func (l Limits) Expiry(asked string, never bool, now time.Time) (time.Time, error) {
	switch {
	case never && asked != "":
		return time.Time{}, errors.New("give a duration or no expiry, not both")
	case never && l.maxDuration > 0:
		return time.Time{}, fmt.Errorf("%s allows %s at most, so the environment must expire", l.limitedBy, blueprint.FormatDuration(l.maxDuration))
	case never:
		return time.Time{}, nil
	case asked == "":
		return now.Add(l.defaultDuration), nil
	}
	duration, err := blueprint.ParseDuration(asked)
	if err == nil && duration > l.MaxDuration() {
		err = fmt.Errorf("%s allows %s at most, and not %s; ask for less", l.limitedBy, blueprint.FormatDuration(l.MaxDuration()), asked)
	}
	return now.Add(duration), err
}

// CheckCapacity fails if the space or the blueprint has as many live environments as it may.
func (l Limits) CheckCapacity(tx *store.Tx, env store.Environment) error {
	if err := spaces.CheckCapacity(tx, env); err != nil || l.maxEnvironments == 0 {
		return err
	}
	live, err := tx.CountLiveOfBlueprint(env.Space, store.CatalogEntry{Name: env.Blueprint, Repository: env.Repository})
	if err == nil && live >= l.maxEnvironments {
		return fault.New(fault.ErrRefused, "%s has reached its limit of live environments (%d); end one, or ask an admin to raise it", env.Blueprint, l.maxEnvironments)
	}
	return err
}

// CheckLaunchable fails if the blueprint is blocked, or is not published and the caller is no developer.
func CheckLaunchable(caller access.Caller, name string, file *sources.ParsedBlueprint, l Limits) error {
	if err := caller.NeedTo(name+" is not published, so launching it", access.Developer); err != nil && !l.published {
		return err
	} else if file.Metadata.Blocked() {
		return fault.New(fault.ErrRefused, "%s has the label \"blocked\" in its metadata, which forbids launching it", file.Name)
	}
	return nil
}
