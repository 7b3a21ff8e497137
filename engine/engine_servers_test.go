package engine_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/store/storetest"
)

// twoServers share a database, and nothing else. Neither is running, so they hear nothing from each other.
func twoServers(t *testing.T) [2]*server {
	t.Parallel()
	database := storetest.Postgres(t)
	return [2]*server{newServerOn(t, database), newServerOn(t, database)}
}

func TestHeavy_EachRunIsClaimedOnceAcrossServers(t *testing.T) {
	servers := twoServers(t)
	for i := range 8 {
		servers[i%2].launch(blueprintOf("", module("a", ""), module("b", ""), module("c", "")))
	}
	var runs sync.Map
	equal(t, together(t, 32, nil, "nothing waits", func(i int) error {
		lease, err := servers[i%2].Dispatch.LocalSession().Poll(t.Context(), "", rand.Text(), 0)
		if err == nil && lease.Token == "" {
			return errors.New("nothing waits")
		} else if _, twice := runs.LoadOrStore(lease.Run.ID, true); twice && err == nil {
			return errors.New("claimed twice")
		}
		return err
	}), 24)
}

func TestHeavy_AClaimRepeatedToTwoServersGetsOneRun(t *testing.T) {
	servers := twoServers(t)
	for range 8 {
		servers[0].launch(single)
	}
	tokens := make([]string, 8)
	together(t, 8, nil, "cannot fail", func(i int) error {
		lease, err := servers[i%2].Dispatch.LocalSession().Claim(t.Context(), "the request")
		tokens[i] = lease.Token
		return err
	})
	for _, token := range tokens {
		equal(t, token, tokens[0])
	}
}

func TestHeavy_LaunchesOnTwoServersKeepNamesAndKeysApart(t *testing.T) {
	servers := twoServers(t)
	launch := func(i int, change func(*envs.Launch)) (envs.Environment, error) {
		request := servers[i%2].request(single)
		change(&request)
		return servers[i%2].Envs.Launch(t.Context(), alice, request)
	}
	equal(t, together(t, 8, nil, "already exists", func(i int) error { return errOf(launch(i, named("demo"))) }), 1)
	equal(t, together(t, 8, nil, "cannot fail", func(i int) error { return errOf(launch(i, func(l *envs.Launch) { l.IdempotencyKey = "once" })) }), 8)
	equal(t, len(must(servers[1].Load(t.Context()))(t).Live), 2)
}

func TestHeavy_OneStateHasOneHolderAcrossServers(t *testing.T) {
	servers := twoServers(t)
	var jobs []job
	for i := range 8 {
		servers[i%2].launch(single)
		jobs = append(jobs, servers[i%2].claim(grain.Deploy, "app"))
	}
	// Each reaches the one state by an address of its own.
	equal(t, together(t, 8, nil, "is held by", func(i int) error {
		return jobs[i].claimState(grain.Backend{Type: "http", Address: fmt.Sprint("alias-", i)}, "the lineage", 1, 0)
	}), 1)
	equal(t, together(t, 8, nil, "is held by", func(i int) error {
		return errOf(servers[i%2].Envs.Launch(t.Context(), alice, servers[i%2].request(blueprintOf("", module("app", "", "provisioner-id: shared")))))
	}), 1)
}

func TestHeavy_AWaiterFindsWhatNobodyToldItOf(t *testing.T) {
	servers := twoServers(t)
	env := servers[0].launch(single)
	seen := env.view().Sequence
	var waiter sync.WaitGroup
	waiter.Go(func() {
		if view, err := servers[1].Envs.Watch(t.Context(), alice, env.id, seen, time.Hour); err != nil || view.Sequence <= seen {
			t.Errorf("got the sequence %d after %d, and the error %v", view.Sequence, seen, err)
		}
	})
	// The wait has surely begun once another has run its course.
	check(t, errOf(servers[1].Envs.Watch(t.Context(), alice, env.id, seen, 200*time.Millisecond)))
	servers[0].deploy("app")
	waiter.Wait()
}

func TestHeavy_AnOutageOfTheDatabaseCostsNoAgentItsLease(t *testing.T) {
	t.Parallel()
	database := storetest.NewServer(t)
	s := newServerOn(t, database.Database(t))
	env := s.launch(blueprintOf("duration: {default: 1d}", module("applying", ""), module("dead", "")))
	applying := s.claim(grain.Deploy, "applying").apply("a")
	s.claim(grain.Deploy, "dead")

	database.Crash()
	failsWith(t, errOf(applying.session().Renew(t.Context(), applying.token)), store.ErrUnavailable)
	s.jump(2 * deadline)
	check(t, database.Start())
	s.pass(0)
	s.pass(lease - time.Millisecond)
	env.is("launching: applying=running dead=running")
	applying.succeed(nil)
	s.pass(time.Millisecond)
	env.is("launching: applying=deployed dead=queued")
}

func TestNamesTooLongForAnIndexAreRefused(t *testing.T) {
	s := parallelServer(t)
	var axes, selectors string
	for i := range 40 {
		axes, selectors = axes+fmt.Sprintf("a%d: [%s%s], ", i, rand.Text(), rand.Text()), selectors+rand.Text()+rand.Text()+", "
	}
	s.refuses(blueprintOf("", with(module("app", ""), "matrix: {"+axes+"}")), fault.ErrInvalid, "past the limit of 2,000 bytes")
	s.refuses(blueprintOf("", module("app", "", "agent: {selectors: ["+selectors+"]}")), fault.ErrInvalid, "past the limit of 2,000 bytes")
}

// failReads has every read of a snapshot meet a database that is shutting down, while all else works.
func (s *server) failReads() (restore func()) {
	db := storetest.SQL(s.t, s.database)
	check(s.t, errOf(db.Exec(`ALTER TABLE snapshot_chunks RENAME TO kept;
		CREATE FUNCTION away() RETURNS SETOF kept LANGUAGE plpgsql AS 'BEGIN RAISE admin_shutdown; END';
		CREATE VIEW snapshot_chunks AS SELECT * FROM away()`)))
	return func() {
		check(s.t, errOf(db.Exec(`DROP VIEW snapshot_chunks; ALTER TABLE kept RENAME TO snapshot_chunks`)))
	}
}

func TestHeavy_AnOutageWhileRenderingFailsNoGrain(t *testing.T) {
	servers := twoServers(t)
	servers[0].snapshot = servers[0].repository(map[string]string{"inner.yaml": single})
	env := servers[0].launch(blueprintOf("", module("net", ""), nest("inner", "net", "inner")))
	net := servers[1].claim(grain.Deploy, "net").apply("thing")
	restore := servers[1].failReads()
	net.succeed(nil)
	env.is("launching: net=deployed inner/app=pending")
	restore()
	servers[1].pass(time.Second)
	env.is("launching: net=deployed inner/app=queued")
}

func TestHeavy_AnOutageIsNoErrorInABlueprint(t *testing.T) {
	s := twoServers(t)[0]
	s.failReads()
	s.refuses(single, store.ErrUnavailable)
}

func TestHeavy_AServerThatDoesNotLeadPrunesItsOwnMirrors(t *testing.T) {
	servers := twoServers(t)
	follower := servers[1]
	for _, name := range []string{"kept", "removed"} {
		repo, _ := follower.newRepo(name, nil)
		follower.connect(name, repo)
	}
	check(t, servers[0].Catalog.RemoveRepository(t.Context(), alice, "removed"))
	check(t, errOf(storetest.SQL(t, follower.database).Exec(
		`INSERT INTO river_leader (leader_id, elected_at, expires_at) VALUES ('another', now(), now() + interval '1 day')`)))
	mirrors := func() int { return len(must(filepath.Glob(filepath.Join(follower.config.Mirrors, "*")))(t)) }
	equal(t, mirrors(), 2)
	follower.jump(time.Since(epoch) + 25*time.Hour)
	follower.inBackground(func() bool { return mirrors() < 2 })
	equal(t, mirrors(), 1)
}

func TestHeavy_AStopWaitsOnlyForItsOwnServersRuns(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	first := newServerOn(t, database, func(c *engine.Config) { c.Process = "first" })
	second := newServerOn(t, database, func(c *engine.Config) { c.Process = "second" })
	for _, s := range []*server{first, second, second} {
		s.launch(single)
		check(t, errOf(s.Dispatch.LocalSession().Claim(t.Context(), rand.Text())))
	}
	load := must(first.Load(t.Context()))(t)
	equal(t, []int{load.RunsHere, load.RunsElsewhere}, []int{1, 2})
}
