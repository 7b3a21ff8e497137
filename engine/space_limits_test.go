package engine_test

import (
	"testing"
	"time"

	"github.com/torq-env/torq/engine"
)

func (s *server) limit(change engine.SpaceLimitsChange) {
	s.t.Helper()
	check(s.t, errOf(s.ChangeSpaceLimits(s.t.Context(), alice, change)))
}

func TestASpacesLongestDurationHoldsForFilesAndExtensions(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	earlier := s.launch(single)
	s.limit(engine.SpaceLimitsChange{MaxDuration: new("1h")})
	long := blueprintOf("duration: {default: 5h, max: 7d}", module("app", ""))
	for _, ask := range []func(*engine.Launch){func(l *engine.Launch) { l.Duration = "61m" }, func(l *engine.Launch) { l.NoExpiry = true }} {
		launch := s.request(long)
		ask(&launch)
		failsWith(t, errOf(s.Launch(t.Context(), alice, launch)), engine.ErrInvalid, "the space allows 1h at most")
	}
	env := s.launch(long)
	equal(t, []time.Time{env.view().ExpiresAt, earlier.view().ExpiresAt}, []time.Time{epoch.Add(time.Hour), epoch.Add(2 * time.Hour)})
	s.jump(30 * time.Minute)
	failsWith(t, env.extend("1m"), engine.ErrRefused, "the space allows 1h at most")
	overview := must(s.Overview(t.Context(), alice, env.id))(t)
	equal(t, !overview.May.Extend && overview.LatestExpiry.Equal(epoch.Add(time.Hour)), true)
	failsWith(t, earlier.extend("1m"), engine.ErrRefused, "the space allows 1h at most")

	s.limit(engine.SpaceLimitsChange{MaxDuration: new("30d")})
	check(t, env.extend("1d"))
	failsWith(t, env.extend("7d"), engine.ErrRefused, "longest duration")
	s.limit(engine.SpaceLimitsChange{MaxDuration: new("0")})
	equal(t, s.launch(single, func(l *engine.Launch) { l.NoExpiry = true }).view().ExpiresAt.IsZero(), true)
	equal(t, s.auditDetails(engine.AuditFilter{Action: "space_changed"}),
		[]string{"space_changed default max_duration: 30d → none", "space_changed default max_duration: 1h → 30d", "space_changed default max_duration: 1h"})
}

func TestLaunchesThatRaceStayWithinASpacesLimits(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.limit(engine.SpaceLimitsChange{MaxEnvironments: new(3), MaxPerOwner: new(2)})
	race := func(name, refusal string) (launched int) {
		results := make(chan error)
		for range 6 {
			go func() { results <- errOf(s.Launch(t.Context(), as(name, engine.Developer), s.request(single))) }()
		}
		for range 6 {
			if err := <-results; err == nil {
				launched++
			} else {
				failsWith(t, err, engine.ErrRefused, refusal)
			}
		}
		return launched
	}
	equal(t, race("dana", "for one owner (2)"), 2)
	equal(t, race("lee", "limit of live environments (3)"), 1)
	first := must(s.Environments(t.Context(), alice, engine.Filter{Owner: "dana"}, "", 1))(t).Items[0]
	environment{s, t, first.ID}.end(engine.End{})
	equal(t, race("lee", "limit"), 1)

	failsWith(t, errOf(s.ChangeSpaceLimits(t.Context(), as("dev", engine.Developer), engine.SpaceLimitsChange{})), engine.ErrForbidden)
	failsWith(t, errOf(s.ChangeSpaceLimits(t.Context(), alice, engine.SpaceLimitsChange{MaxPerOwner: new(-1), MaxDuration: new("soon")})), engine.ErrInvalid, "below 0", "soon")
}
