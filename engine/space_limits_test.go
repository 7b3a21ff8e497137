package engine_test

import (
	"testing"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/engine/teardown"
)

func (s *server) limit(change spaces.LimitsChange) {
	s.t.Helper()
	check(s.t, errOf(s.Spaces.ChangeLimits(s.t.Context(), alice, change)))
}

func TestASpacesLongestDurationHoldsForFilesAndExtensions(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	earlier := s.launch(single)
	s.limit(spaces.LimitsChange{MaxDuration: new("1h")})
	long := blueprintOf("duration: {default: 5h, max: 7d}", module("app", ""))
	for _, ask := range []func(*envs.Launch){func(l *envs.Launch) { l.Duration = "61m" }, func(l *envs.Launch) { l.NoExpiry = true }} {
		launch := s.request(long)
		ask(&launch)
		failsWith(t, errOf(s.Envs.Launch(t.Context(), alice, launch)), fault.ErrInvalid, "the space allows 1h at most")
	}
	env := s.launch(long)
	equal(t, []time.Time{env.view().ExpiresAt, earlier.view().ExpiresAt}, []time.Time{epoch.Add(time.Hour), epoch.Add(2 * time.Hour)})
	s.jump(30 * time.Minute)
	failsWith(t, env.extend("1m"), fault.ErrRefused, "the space allows 1h at most")
	overview := must(s.Overviews.Get(t.Context(), alice, env.id))(t)
	equal(t, !overview.May.Extend && overview.LatestExpiry.Equal(epoch.Add(time.Hour)), true)
	failsWith(t, earlier.extend("1m"), fault.ErrRefused, "the space allows 1h at most")

	s.limit(spaces.LimitsChange{MaxDuration: new("30d")})
	check(t, env.extend("1d"))
	failsWith(t, env.extend("7d"), fault.ErrRefused, "longest duration")
	s.limit(spaces.LimitsChange{MaxDuration: new("0")})
	equal(t, s.launch(single, func(l *envs.Launch) { l.NoExpiry = true }).view().ExpiresAt.IsZero(), true)
	equal(t, s.auditDetails(access.AuditFilter{Action: "space_changed"}),
		[]string{"space_changed default max_duration: 30d → none", "space_changed default max_duration: 1h → 30d", "space_changed default max_duration: 1h"})
}

func TestLaunchesThatRaceStayWithinASpacesLimits(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.limit(spaces.LimitsChange{MaxEnvironments: new(3), MaxPerOwner: new(2)})
	race := func(name, refusal string) (launched int) {
		results := make(chan error)
		for range 6 {
			go func() { results <- errOf(s.Envs.Launch(t.Context(), as(name, access.Developer), s.request(single))) }()
		}
		for range 6 {
			if err := <-results; err == nil {
				launched++
			} else {
				failsWith(t, err, fault.ErrRefused, refusal)
			}
		}
		return launched
	}
	equal(t, race("dana", "for one owner (2)"), 2)
	equal(t, race("lee", "limit of live environments (3)"), 1)
	first := must(s.Envs.List(t.Context(), alice, envs.Filter{Owner: "dana"}, "", 1))(t).Items[0]
	environment{s: s, t: t, id: first.ID}.end(teardown.End{})
	equal(t, race("lee", "limit"), 1)

	failsWith(t, errOf(s.Spaces.ChangeLimits(t.Context(), as("dev", access.Developer), spaces.LimitsChange{})), fault.ErrForbidden)
	failsWith(t, errOf(s.Spaces.ChangeLimits(t.Context(), alice, spaces.LimitsChange{MaxPerOwner: new(-1), MaxDuration: new("soon")})), fault.ErrInvalid, "below 0", "soon")
}
