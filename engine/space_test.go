package engine_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine"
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
	t.Parallel()
	s, ctx, team := newServer(t), t.Context(), alice.In("team")
	s.addDana()
	s.launch(blueprintOf("", with(module("app", ""), "approvals: [{name: cost}]")))
	before := s.rowCounts()

	check(t, s.CreateSpace(ctx, alice, "team"))
	check(t, s.SetGrant(ctx, team, engine.Grant{User: "dana", Role: engine.Admin}))
	check(t, s.SetGrant(ctx, team, engine.Grant{Group: "qa", Role: engine.Member}))
	check(t, errOf(s.CreateToken(ctx, team, engine.TokenRequest{Name: "ci", Role: engine.Admin})))
	check(t, errOf(s.CreateAgent(ctx, team, engine.AgentRequest{Name: "far"})))
	check(t, errOf(s.SetParameter(ctx, team, engine.ParameterChange{Name: "region", Value: new("north")})))
	digest, archive := pack(t, "module/main.tf")
	check(t, s.AddSnapshot(ctx, team, digest, bytes.NewReader(archive)))
	s.snapshot = digest
	launch := s.request(blueprintOf("labels: [{team: web}]", module("app", "", "auto-approve: false")))
	launch.Name, launch.Agent = "demo", engine.LocalAgent
	check(t, errOf(s.Launch(ctx, team, launch)))
	s.claim(grain.Deploy, "app").stopAtGate("d1")
	check(t, errOf(s.Approve(ctx, team, "demo", engine.Answer{Grain: "app"})))
	run := s.claim(grain.Apply, "app")
	run.init()
	check(t, run.begin("d1"))
	check(t, run.put(stateOf("ours", 1, "thing")))
	run.succeed(nil)

	failsWith(t, s.RemoveSpace(ctx, alice, "team"), engine.ErrRefused, "live environments (demo)")
	check(t, errOf(s.End(ctx, team, "demo", engine.End{Release: true})))
	check(t, s.RemoveSpace(ctx, alice, "team"))
	equal(t, s.rowCounts(), before)

	check(t, s.CreateSpace(ctx, alice, "team"))
	equal(t, s.audited("team", engine.AuditFilter{}), nil)
	equal(t, s.audited(engine.AllSpaces, engine.AuditFilter{Action: "approved"}), []string{"alice approved demo"})
}

func TestMistakesAboutSpaces(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	for _, name := range []string{"", "*", "..", "a/b", "Web", "a b", "-a", strings.Repeat("a", 64)} {
		failsWith(t, s.CreateSpace(ctx, alice, name), engine.ErrInvalid, "cannot be the name of a space")
	}
	failsWith(t, s.CreateSpace(ctx, alice, "default"), engine.ErrRefused, "already")
	failsWith(t, s.RemoveSpace(ctx, alice, "default"), engine.ErrRefused, "cannot be removed")
	failsWith(t, s.RemoveSpace(ctx, alice, engine.AllSpaces), engine.ErrNotFound)
	failsWith(t, s.SetGrant(ctx, alice, engine.Grant{User: "ghost", Role: engine.Viewer}), engine.ErrNotFound, "no user")
	failsWith(t, s.SetGrant(ctx, alice, engine.Grant{Group: "qa", Role: "boss"}), engine.ErrInvalid, "no role")
	failsWith(t, s.SetGrant(ctx, alice, engine.Grant{Role: engine.Viewer}), engine.ErrInvalid, "a user or a group")
	failsWith(t, s.SetGrant(ctx, alice, engine.Grant{Group: "qa"}), engine.ErrNotFound, "was given no role")
}
