package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store/storetest"
)

// rowCounts counts the rows of every table that holds torq's own records.
func (s *server) rowCounts() map[string]int {
	s.t.Helper()
	db, counts := storetest.SQL(s.t, s.database), map[string]int{}
	for _, table := range storetest.Tables(s.t, s.database) {
		if strings.HasPrefix(table, "river") || table == "audit" {
			continue
		}
		var count int
		check(s.t, db.QueryRow(`SELECT COUNT(*) FROM `+table).Scan(&count))
		counts[table] = count
	}
	return counts
}

func TestARemovedSpaceLeavesOnlyTheAccountsAuditLog(t *testing.T) {
	s, ctx, team := parallelServer(t), t.Context(), alice.In("team")
	s.addDana()
	s.launch(blueprintOf("", with(module("app", ""), "approvals: [{name: cost}]")))
	before := s.rowCounts()

	check(t, s.Spaces.Create(ctx, alice, "team"))
	check(t, s.Access.SetGrant(ctx, team, access.Grant{User: "dana", Role: access.Admin}))
	check(t, s.Access.SetGrant(ctx, team, access.Grant{Group: "qa", Role: access.Member}))
	check(t, errOf(s.Access.CreateToken(ctx, team, access.TokenRequest{Name: "ci", Role: access.Admin})))
	check(t, errOf(s.Agents.Create(ctx, team, agents.Request{Name: "far"})))
	check(t, errOf(s.Spaces.SetParameter(ctx, team, spaces.ParameterChange{Name: "region", Value: new("north")})))
	s.snapshot = s.uploadAs(team, map[string]string{"module/main.tf": ""})
	launch := s.request(blueprintOf("labels: [{team: web}]", module("app", "", "auto-approve: false")))
	launch.Name, launch.Agent = "demo", agents.Local
	check(t, errOf(s.Envs.Launch(ctx, team, launch)))
	s.claim(grain.Deploy, "app").stopAtGate("d1")
	check(t, errOf(s.Gates.Approve(ctx, team, "demo", gates.Answer{Grain: "app"})))
	run := s.claim(grain.Apply, "app")
	run.init()
	check(t, run.begin("d1"))
	check(t, run.put(stateOf("ours", 1, "thing")))
	run.succeed(nil)

	failsWith(t, s.Spaces.Remove(ctx, alice, "team"), fault.ErrRefused, "live environments (demo)")
	check(t, errOf(s.Teardown.End(ctx, team, "demo", teardown.End{Release: true})))
	check(t, s.Spaces.Remove(ctx, alice, "team"))
	equal(t, s.rowCounts(), before)

	check(t, s.Spaces.Create(ctx, alice, "team"))
	equal(t, s.audited("team", access.AuditFilter{}), nil)
	equal(t, s.audited(access.AllSpaces, access.AuditFilter{Action: "approved"}), []string{"alice approved demo"})
}

func TestBadSpacesAndGrantsAreRefused(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	for _, name := range []string{"", "*", "..", "a/b", "Web", "a b", "-a", strings.Repeat("a", 64)} {
		failsWith(t, s.Spaces.Create(ctx, alice, name), fault.ErrInvalid, "cannot be the name of a space")
	}
	failsWith(t, s.Spaces.Create(ctx, alice, "default"), fault.ErrRefused, "already")
	failsWith(t, s.Spaces.Remove(ctx, alice, "default"), fault.ErrRefused, "cannot be removed")
	failsWith(t, s.Spaces.Remove(ctx, alice, access.AllSpaces), fault.ErrNotFound)
	failsWith(t, s.Access.SetGrant(ctx, alice, access.Grant{User: "ghost", Role: access.Viewer}), fault.ErrNotFound, "no user")
	failsWith(t, s.Access.SetGrant(ctx, alice, access.Grant{Group: "qa", Role: "boss"}), fault.ErrInvalid, "no role")
	failsWith(t, s.Access.SetGrant(ctx, alice, access.Grant{Role: access.Viewer}), fault.ErrInvalid, "a user or a group")
	failsWith(t, s.Access.SetGrant(ctx, alice, access.Grant{Group: "qa"}), fault.ErrNotFound, "was given no role")
}

func (s *server) limit(change spaces.LimitsChange) {
	s.t.Helper()
	check(s.t, errOf(s.Spaces.ChangeLimits(s.t.Context(), alice, change)))
}

func TestASpacesLongestDurationHoldsForFilesAndExtensions(t *testing.T) {
	s := parallelServer(t)
	earlier := s.launch(single)
	s.limit(spaces.LimitsChange{MaxDuration: new("1h")})
	long := blueprintOf("duration: {default: 5h, max: 7d}", module("app", ""))
	for _, ask := range []func(*envs.Launch){func(l *envs.Launch) { l.Duration = "61m" }, func(l *envs.Launch) { l.NoExpiry = true }} {
		launch := s.request(long)
		ask(&launch)
		failsWith(t, s.tryLaunch(alice, launch), fault.ErrInvalid, "the space allows 1h at most")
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
	s := parallelServer(t)
	s.limit(spaces.LimitsChange{MaxEnvironments: new(3), MaxPerOwner: new(2)})
	race := func(name, refusal string) int {
		return together(t, 6, fault.ErrRefused, refusal, func(int) error {
			return errOf(s.Envs.Launch(t.Context(), as(name, access.Developer), s.request(single)))
		})
	}
	equal(t, race("dana", "for one owner (2)"), 2)
	equal(t, race("lee", "limit of live environments (3)"), 1)
	first := must(s.Envs.List(t.Context(), alice, envs.Filter{Owner: "dana"}, "", 1))(t).Items[0]
	environment{s: s, t: t, id: first.ID}.end(teardown.End{})
	equal(t, race("lee", "limit"), 1)

	failsWith(t, errOf(s.Spaces.ChangeLimits(t.Context(), as("dev", access.Developer), spaces.LimitsChange{})), fault.ErrForbidden)
	failsWith(t, errOf(s.Spaces.ChangeLimits(t.Context(), alice, spaces.LimitsChange{MaxPerOwner: new(-1), MaxDuration: new("soon")})), fault.ErrInvalid, "below 0", "soon")
}
