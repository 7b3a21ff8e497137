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

// Limits are what holds for a blueprint's environments: an admin's policy, or else the blueprint's own settings.
type Limits struct {
	published bool
	// longest and environments are zero for no limit.
	usual, longest time.Duration
	environments   int
	// setter is who set the longest.
	setter string
}

func LimitsOf(parsed *blueprint.Blueprint, policy store.Policy) Limits {
	l := Limits{published: parsed.Metadata.SelfService, longest: cmp.Or(policy.MaxDuration, parsed.MaxDuration), environments: policy.MaxEnvironments, setter: "the blueprint"}
	l.usual = min(cmp.Or(policy.DefaultDuration, parsed.DefaultDuration, defaultDuration), l.Longest())
	if policy.Published != nil {
		l.published = *policy.Published
	}
	return l
}

// Within narrows the limits to those of a space.
func (l Limits) Within(space store.Limits) Limits {
	if space.MaxDuration > 0 && space.MaxDuration <= cmp.Or(l.longest, space.MaxDuration) {
		l.longest, l.setter = min(space.MaxDuration, l.Longest()), "the space"
	}
	l.usual = min(l.usual, l.Longest())
	return l
}

// Longest is how long an environment that expires may last, extensions included.
func (l Limits) Longest() time.Duration { return cmp.Or(l.longest, longestDuration) }

// Expiry is zero for never.
func (l Limits) Expiry(asked string, never bool, now time.Time) (time.Time, error) {
	switch {
	case never && asked != "":
		return time.Time{}, errors.New("give a duration or no expiry, not both")
	case never && l.longest > 0:
		return time.Time{}, fmt.Errorf("%s allows %s at most, so the environment must expire", l.setter, blueprint.FormatDuration(l.longest))
	case never:
		return time.Time{}, nil
	case asked == "":
		return now.Add(l.usual), nil
	}
	duration, err := blueprint.ParseDuration(asked)
	if err == nil && duration > l.Longest() {
		err = fmt.Errorf("%s allows %s at most, and not %s; ask for less", l.setter, blueprint.FormatDuration(l.Longest()), asked)
	}
	return now.Add(duration), err
}

func (l Limits) CheckRoom(tx *store.Tx, env store.Environment) error {
	if err := spaces.CheckRoom(tx, env); err != nil || l.environments == 0 {
		return err
	}
	live, err := tx.CountLiveOfBlueprint(env.Space, store.CatalogEntry{Name: env.Blueprint, Repository: env.Repository})
	if err == nil && live >= l.environments {
		return fault.New(fault.ErrRefused, "%s has reached its limit of live environments (%d); end one, or ask an admin to raise it", env.Blueprint, l.environments)
	}
	return err
}

func CheckOffered(caller access.Caller, name string, file *sources.Blueprint, l Limits) error {
	if err := caller.NeedTo(name+" is not published, so launching it", access.Developer); err != nil && !l.published {
		return err
	} else if file.Metadata.Blocked() {
		return fault.New(fault.ErrRefused, "%s has the label \"blocked\" in its metadata, which forbids launching it", file.Name)
	}
	return nil
}
