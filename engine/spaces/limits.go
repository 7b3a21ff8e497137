package spaces

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/store"
)

// Limits hold for every launch and extension in a space, whoever asks and whatever the blueprint. Zero is no limit.
type Limits struct {
	store.Limits
	// Live counts the environments that have not ended.
	Live    store.LiveCounts
	Version string
}

// LimitsChange leaves alone what is nil. An empty duration, or zero, lifts a limit.
type LimitsChange struct {
	MaxDuration                  *string
	MaxEnvironments, MaxPerOwner *int
}

func (s *Service) Limits(ctx context.Context, caller access.Caller) (Limits, error) {
	return access.ReadAs(ctx, s.DB, caller, access.Viewer, func(tx *store.Tx) (Limits, error) { return readSpaceLimits(tx, caller) })
}

func readSpaceLimits(tx *store.Tx, caller access.Caller) (Limits, error) {
	limits, limitsErr := tx.Limits(caller.Space)
	live, liveErr := tx.CountLive(caller.Space, caller.ID())
	version, err := editableSpace.Named(caller.Space).Version(tx, caller.Space)
	return Limits{limits, live, version}, errors.Join(limitsErr, liveErr, err)
}

// ChangeLimits sets limits. It ends no environment, and shortens none.
func (s *Service) ChangeLimits(ctx context.Context, caller access.Caller, change LimitsChange) (limits Limits, err error) {
	version, err := s.DB.Edit(ctx, caller, editableSpace.Change("space_changed", caller.Space), func(tx *store.Tx, diff *access.Diff) (err error) {
		if limits, err = readSpaceLimits(tx, caller); err != nil {
			return err
		}
		err = errors.Join(
			SetDurationLimit(diff, "max_duration", &limits.MaxDuration, change.MaxDuration),
			SetCountLimit(diff, "max_environments", &limits.MaxEnvironments, change.MaxEnvironments),
			SetCountLimit(diff, "max_per_owner", &limits.MaxPerOwner, change.MaxPerOwner))
		if err != nil {
			return err
		}
		return tx.SetLimits(caller.Space, limits.Limits)
	})
	limits.Version = version
	return limits, err
}

// SetDurationLimit parses text into limit, unless text is nil, and notes the change.
func SetDurationLimit(diff *access.Diff, field string, limit *time.Duration, text *string) (err error) {
	before := *limit
	if text != nil && (*text == "" || *text == "0") {
		*limit = 0
	} else if text != nil {
		*limit, err = blueprint.ParseDuration(*text)
	}
	diff.Note(field, FormatDurationLimit(before), FormatDurationLimit(*limit))
	return fault.InField(field, err)
}

// FormatDurationLimit returns a duration as people type it, or "" for no limit.
func FormatDurationLimit(limit time.Duration) string {
	if limit == 0 {
		return ""
	}
	return blueprint.FormatDuration(limit)
}

// SetCountLimit copies most into limit, unless most is nil, and notes the change.
func SetCountLimit(diff *access.Diff, field string, limit, most *int) error {
	if most == nil {
		return nil
	} else if *most < 0 {
		return fault.Field(field, "the most live environments cannot be below 0, which is no limit")
	}
	diff.Note(field, FormatCountLimit(*limit), FormatCountLimit(*most))
	*limit = *most
	return nil
}

// FormatCountLimit returns a number, or "" for no limit.
func FormatCountLimit(limit int) string {
	if limit == 0 {
		return ""
	}
	return strconv.Itoa(limit)
}

// CheckCapacity fails if the space, or the caller's share of it, is full.
func (l Limits) CheckCapacity() error {
	switch {
	case l.MaxEnvironments > 0 && l.Live.InSpace >= l.MaxEnvironments:
		return fault.New(fault.ErrRefused, "the space has reached its limit of live environments (%d); end one, or ask an admin to raise it",
			l.MaxEnvironments)
	case l.MaxPerOwner > 0 && l.Live.OfOwner >= l.MaxPerOwner:
		return fault.New(fault.ErrRefused, "you have reached the space's limit of live environments for one owner (%d); "+
			"end one of yours, or ask an admin to raise it", l.MaxPerOwner)
	}
	return nil
}

// CheckCapacity fails if the environment's space, or its owner's share of that, is full.
func CheckCapacity(tx *store.Tx, env store.Environment) error {
	limits, err := tx.Limits(env.Space)
	if err != nil || cmp.Or(limits.MaxEnvironments, limits.MaxPerOwner) == 0 {
		return err
	}
	live, err := tx.CountLive(env.Space, env.OwnerID)
	return cmp.Or(err, Limits{Limits: limits, Live: live}.CheckCapacity())
}
