package engine

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/store"
)

// SpaceLimits hold for every launch and extension in a space, whoever asks and whatever the blueprint. Zero is no limit.
type SpaceLimits struct {
	store.Limits
	// Live counts the environments that have not ended.
	Live    store.LiveCounts
	Version string
}

// SpaceLimitsChange leaves alone what is nil. An empty duration, or zero, lifts a limit.
type SpaceLimitsChange struct {
	MaxDuration                  *string
	MaxEnvironments, MaxPerOwner *int
}

// SpaceLimits returns those of the caller's space.
func (e *Engine) SpaceLimits(ctx context.Context, caller Caller) (SpaceLimits, error) {
	return readAs(ctx, e, caller, Viewer, func(tx *store.Tx) (SpaceLimits, error) { return readSpaceLimits(tx, caller) })
}

func readSpaceLimits(tx *store.Tx, caller Caller) (SpaceLimits, error) {
	limits, limitsErr := tx.Limits(caller.Space)
	live, liveErr := tx.CountLive(caller.Space, caller.ID())
	version, err := editableSpace.named(caller.Space).version(tx, caller.Space)
	return SpaceLimits{limits, live, version}, errors.Join(limitsErr, liveErr, err)
}

// ChangeSpaceLimits sets limits. It ends no environment, and shortens none.
func (e *Engine) ChangeSpaceLimits(ctx context.Context, caller Caller, change SpaceLimitsChange) (limits SpaceLimits, err error) {
	version, err := e.edit(ctx, caller, editableSpace.named(caller.Space), auditedAction{action: "space_changed"}, func(tx *store.Tx, noted *differences) (err error) {
		if limits, err = readSpaceLimits(tx, caller); err != nil {
			return err
		}
		err = errors.Join(
			setDuration(noted, "max_duration", &limits.MaxDuration, change.MaxDuration),
			setMost(noted, "max_environments", &limits.MaxEnvironments, change.MaxEnvironments),
			setMost(noted, "max_per_owner", &limits.MaxPerOwner, change.MaxPerOwner))
		if err != nil {
			return err
		}
		return tx.SetLimits(caller.Space, limits.Limits)
	})
	limits.Version = version
	return limits, err
}

// setDuration sets a limit, if a text is given.
func setDuration(noted *differences, field string, limit *time.Duration, text *string) (err error) {
	before := *limit
	if text != nil && (*text == "" || *text == "0") {
		*limit = 0
	} else if text != nil {
		*limit, err = blueprint.ParseDuration(*text)
	}
	noted.note(field, LimitText(before), LimitText(*limit))
	return inField(field, err)
}

// LimitText is a duration as people type it, or empty for none.
func LimitText(limit time.Duration) string {
	if limit == 0 {
		return ""
	}
	return blueprint.FormatDuration(limit)
}

func setMost(noted *differences, field string, limit, most *int) error {
	if most == nil {
		return nil
	} else if *most < 0 {
		return badField(field, "the most live environments cannot be below 0, which is no limit")
	}
	noted.note(field, CountText(*limit), CountText(*most))
	*limit = *most
	return nil
}

// CountText is a limit on a number, or empty for none.
func CountText(limit int) string {
	if limit == 0 {
		return ""
	}
	return strconv.Itoa(limit)
}

// CheckRoom fails if the space, or the caller's share of it, is full.
func (l SpaceLimits) CheckRoom() error {
	switch {
	case l.MaxEnvironments > 0 && l.Live.InSpace >= l.MaxEnvironments:
		return failure(ErrRefused, "the space has reached its limit of live environments (%d); end one, or ask an admin to raise it", l.MaxEnvironments)
	case l.MaxPerOwner > 0 && l.Live.OfOwner >= l.MaxPerOwner:
		return failure(ErrRefused, "you have reached the space's limit of live environments for one owner (%d); end one of yours, or ask an admin to raise it", l.MaxPerOwner)
	}
	return nil
}

func checkSpaceRoom(tx *store.Tx, env store.Environment) error {
	limits, err := tx.Limits(env.Space)
	if err != nil || cmp.Or(limits.MaxEnvironments, limits.MaxPerOwner) == 0 {
		return err
	}
	live, err := tx.CountLive(env.Space, env.OwnerID)
	return cmp.Or(err, SpaceLimits{Limits: limits, Live: live}.CheckRoom())
}

// latestExpiry bounds extensions. It reads the space's longest duration as that is now, and returns it if it is what binds.
func latestExpiry(ev event) (latest time.Time, ofSpace time.Duration, err error) {
	limits, err := ev.tx.Limits(ev.env.Space)
	if latest = ev.env.CreatedAt.Add(limits.MaxDuration); limits.MaxDuration == 0 || latest.After(ev.env.LatestExpiry) {
		return ev.env.LatestExpiry, 0, err
	}
	return latest, limits.MaxDuration, err
}

func extend(ev event, by time.Duration) error {
	latest, ofSpace, err := latestExpiry(ev)
	if err == nil && ofSpace > 0 && ev.env.State.ExpiresAt.Add(by).After(latest) {
		left := "no more time; an admin can raise that limit"
		if more := latest.Sub(ev.env.State.ExpiresAt).Truncate(time.Second); more > 0 {
			left = blueprint.FormatDuration(more) + " more; ask for less"
		}
		err = failure(ErrRefused, "the space allows %s at most from a launch, which leaves this environment %s", blueprint.FormatDuration(ofSpace), left)
	}
	if err != nil {
		return err
	}
	return ev.env.State.Extend(by, latest, ev.now)
}
