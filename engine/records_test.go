package engine_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/grain"
)

func TestTheHistoryTellsWhoDidWhatInOrder(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(gated)
	s.claim(grain.Deploy, "app").stopAtGate("p1")
	check(t, env.approve("app", ""))
	s.claim(grain.Apply, "app").apply("thing").succeed(nil)
	env.end(engine.End{})
	s.destroy("app")
	equal(t, env.history(), []string{
		"alice launching: from web.yaml",
		"app queued: waits for an agent", "app running", "app awaiting_approval: its plan waits for approval",
		"awaiting_approval: waits for approval of app",
		"alice app approved: plan p1", "launching", "app queued: waits for an agent", "app running", "app deployed", "active",
		"alice end_requested", "ending", "app destroying: waits for an agent", "app destroyed", "ended",
	})
}

func TestPagesHoldEveryEnvironmentOnceNewestFirst(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	var ids []string
	for range 5 {
		s.jump(time.Second)
		ids = append(ids, s.launch(single).id)
	}
	slices.Reverse(ids)
	list := func(withEnded bool, betweenPages func()) (listed []string) {
		for cursor := ""; ; betweenPages() {
			page, err := s.Environments(t.Context(), alice, engine.Filter{WithEnded: withEnded}, cursor, 2)
			check(t, err)
			for _, item := range page.Items {
				listed = append(listed, item.ID)
			}
			if cursor = page.Next; cursor == "" {
				return listed
			}
		}
	}
	equal(t, list(false, func() { environment{s, t, ids[1]}.end(engine.End{}) }), ids)
	equal(t, list(true, func() {}), ids)
	equal(t, list(false, func() {}), slices.Delete(ids, 1, 2))
}

func (j job) log(seq int, text string) error {
	return j.session().AppendLog(j.t.Context(), j.token, []grain.LogChunk{{Seq: seq, Stream: grain.Stdout, Text: text}})
}

func (e environment) log(name string, after int64) (lines []string, next int64) {
	e.t.Helper()
	log, err := e.s.Log(e.t.Context(), alice, e.id, name, after, 0)
	check(e.t, err)
	for _, entry := range log.Entries {
		lines = append(lines, entry.Grain+": "+entry.Text)
	}
	return lines, log.Next
}

func TestLogsAreReadInOrderOfArrival(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(blueprintOf("", module("a", ""), module("b", "")))
	a, b := s.claim(grain.Deploy, "a"), s.claim(grain.Deploy, "b")
	check(t, a.log(0, "one"))
	check(t, b.log(0, "two"))
	check(t, a.log(0, "one"))
	lines, next := env.log("", 0)
	equal(t, lines, []string{"a: one", "b: two"})

	s.pass(lease)
	check(t, a.log(1, "last words"))
	lines, _ = env.log("", next)
	equal(t, lines, []string{"a: last words"})
	lines, _ = env.log("b", 0)
	equal(t, lines, []string{"b: two"})
	failsWith(t, errOf(s.Log(t.Context(), alice, env.id, "c", 0, 0)), engine.ErrNotFound)
}

func TestWaitersWakeOnAChange(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, func(c *engine.Config) { c.Lease = time.Hour })
		env := s.launch(single, named("demo"))
		run := s.claim(grain.Deploy, "app")
		start := time.Now()
		// wakes has wait block, and then makes the change that it waits for.
		wakes := func(wait func() (bool, error), change func()) {
			t.Helper()
			woken := make(chan bool, 1)
			go func() {
				seen, err := wait()
				woken <- seen && err == nil
			}()
			synctest.Wait()
			equal(t, len(woken), 0)
			change()
			equal(t, <-woken, true)
			equal(t, time.Now(), start)
		}
		wakes(func() (bool, error) {
			log, err := s.Log(t.Context(), alice, "demo", "app", 0, time.Hour)
			return len(log.Entries) == 1, err
		}, func() { check(t, run.log(0, "hello")) })
		wakes(func() (bool, error) {
			orders, err := run.session().Renew(t.Context(), run.token)
			return orders.Cancel, err
		}, env.cancel)
		seen := env.view().Sequence
		wakes(func() (bool, error) {
			view, err := s.WatchEnvironment(t.Context(), alice, "demo", seen, time.Hour)
			return view.Status == "failed", err
		}, func() { run.fail("cancelled") })
		wakes(func() (bool, error) {
			held, err := run.session().Claim(t.Context(), "request")
			return held.Run.Grain == "app", err
		}, func() { env.retry(engine.Retry{}) })
	})
}

func TestLoadCountsLiveEnvironmentsAndRuns(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.launch(single).end(engine.End{})
	env := s.launch(blueprintOf("", module("lost", ""), module("held", ""), module("queued", "")), named("demo"))
	s.claim(grain.Deploy, "lost").apply()
	s.pass(lease)
	s.claim(grain.Deploy, "held")
	load, err := s.Load(t.Context())
	check(t, err)
	equal(t, load, engine.Load{Live: []engine.LiveEnvironment{{ID: env.id, Name: "demo", Status: "launching", ExpiresAt: epoch.Add(lifetime)}}, Runs: 2, RunsHere: 1})
}

func TestABadPageIsAnError(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.launch(single)
	failsWith(t, errOf(s.Environments(t.Context(), alice, engine.Filter{WithEnded: true}, "unknown", 10)), engine.ErrInvalid, "cursor")
	failsWith(t, errOf(s.Environments(t.Context(), alice, engine.Filter{WithEnded: true}, "", 0)), engine.ErrInvalid, "limit")
}

func TestTheHistoryKeepsResultsThatTeardownOvertakes(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(blueprintOf("", module("good", ""), module("bad", "")))
	good, bad := s.claim(grain.Deploy, "good").apply("a"), s.claim(grain.Deploy, "bad").apply("b")
	env.end(engine.End{})
	before := len(env.history())
	good.succeed(nil)
	bad.fail("Error: quota")
	equal(t, env.history()[before:], []string{
		"good deployed", "good destroying: waits for an agent", "bad failed: Error: quota", "bad destroying: waits for an agent",
	})
}
