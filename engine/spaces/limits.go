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

// Limits returns those of the caller's space.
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
	version, err := s.DB.Edit(ctx, caller, editableSpace.Named(caller.Space), access.AuditAction{Action: "space_changed"}, func(tx *store.Tx, noted *access.Diff) (err error) {
		if limits, err = readSpaceLimits(tx, caller); err != nil {
			return err
		}
		err = errors.Join(
			SetDurationLimit(noted, "max_duration", &limits.MaxDuration, change.MaxDuration),
			SetCountLimit(noted, "max_environments", &limits.MaxEnvironments, change.MaxEnvironments),
			SetCountLimit(noted, "max_per_owner", &limits.MaxPerOwner, change.MaxPerOwner))
		if err != nil {
			return err
		}
		return tx.SetLimits(caller.Space, limits.Limits)
	})
	limits.Version = version
	return limits, err
}

// SetDurationLimit sets a limit, if a text is given.
func SetDurationLimit(noted *access.Diff, field string, limit *time.Duration, text *string) (err error) {
	before := *limit
	if text != nil && (*text == "" || *text == "0") {
		*limit = 0
	} else if text != nil {
		*limit, err = blueprint.ParseDuration(*text)
	}
	noted.Note(field, FormatDurationLimit(before), FormatDurationLimit(*limit))
	return fault.InField(field, err)
}

// FormatDurationLimit is a duration as people type it, or empty for none.
func FormatDurationLimit(limit time.Duration) string {
	if limit == 0 {
		return ""
	}
	return blueprint.FormatDuration(limit)
}

func SetCountLimit(noted *access.Diff, field string, limit, most *int) error {
	if most == nil {
		return nil
	} else if *most < 0 {
		return fault.Field(field, "the most live environments cannot be below 0, which is no limit")
	}
	noted.Note(field, FormatCountLimit(*limit), FormatCountLimit(*most))
	*limit = *most
	return nil
}

// FormatCountLimit is a limit on a number, or empty for none.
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
		return fault.New(fault.ErrRefused, "the space has reached its limit of live environments (%d); end one, or ask an admin to raise it", l.MaxEnvironments)
	case l.MaxPerOwner > 0 && l.Live.OfOwner >= l.MaxPerOwner:
		return fault.New(fault.ErrRefused, "you have reached the space's limit of live environments for one owner (%d); end one of yours, or ask an admin to raise it", l.MaxPerOwner)
	}
	return nil
}

func CheckCapacity(tx *store.Tx, env store.Environment) error {
	limits, err := tx.Limits(env.Space)
	if err != nil || cmp.Or(limits.MaxEnvironments, limits.MaxPerOwner) == 0 {
		return err
	}
	live, err := tx.CountLive(env.Space, env.OwnerID)
	return cmp.Or(err, Limits{Limits: limits, Live: live}.CheckCapacity())
}
