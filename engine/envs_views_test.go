package engine_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/overview"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/store/storetest"
)

func TestSummariesComeInPagesNewestFirst(t *testing.T) {
	s := newServer(t)
	for _, name := range []string{"a", "b", "c"} {
		s.launch(single, named(name))
		s.jump(time.Second)
	}
	first := must(s.Envs.Summaries(t.Context(), alice, envs.Filter{Owner: "alice"}, "", 2))(t)
	second := must(s.Envs.Summaries(t.Context(), alice, envs.Filter{Owner: "alice"}, first.Next, 2))(t)
	equal(t, []string{first.Items[0].Name, first.Items[1].Name, second.Items[0].Name, second.Next}, []string{"c", "b", "a", ""})
	failsWith(t, errOf(s.Envs.Summaries(t.Context(), alice, envs.Filter{}, "nowhere", 2)), fault.ErrInvalid, "cursor")
}

func TestASearchFindsAPartInAnyCase(t *testing.T) {
	s := parallelServer(t)
	s.launch(blueprintOf("labels: {Team: Zürich}", module("app", "")), named("shop-main"))
	s.launch(single, named("other"))
	for search, want := range map[envs.Search]int{
		{Name: "HOP"}: 1, {Owner: "LIC"}: 2, {Label: "am=ZÜR"}: 1, {Name: "_"}: 0, {Name: "other", Label: "team"}: 0,
	} {
		found := must(s.Envs.Summaries(t.Context(), alice, envs.Filter{Search: search}, "", 10))(t).Items
		if equal(t, len(found), want); want == 1 {
			equal(t, found[0].Labels, map[string]string{"Team": "Zürich"})
		}
	}
}

func BenchmarkSummariesOfTenThousand(b *testing.B) {
	records, err := store.Open(b.Context(), storetest.Address(b), bytes.Repeat([]byte{7}, store.KeySize))
	check(b, err)
	defer records.Close()
	check(b, records.Write(b.Context(), func(tx *store.Tx) (err error) {
		for i := 0; i < 10_000 && err == nil; i++ {
			err = tx.CreateEnvironment(store.Environment{
				ID: fmt.Sprint("id", i), Name: fmt.Sprint("env", i), Space: "default", Blueprint: "web",
				Owner: fmt.Sprint("user", i%100), CreatedAt: epoch.Add(time.Duration(i) * time.Minute),
			}, store.Revision{}, nil, nil)
		}
		return err
	}))
	e, err := engine.New(b.Context(), records, engine.Config{Mirrors: b.TempDir()})
	check(b, err)
	for _, page := range []struct {
		name, cursor string
		filter       envs.Filter
	}{
		{name: "first"}, {name: "last", cursor: "id50"},
		{name: "mine", filter: envs.Filter{Owner: "user7", WithEnded: true}},
		{name: "no match", filter: envs.Filter{Statuses: []string{"failed"}}},
	} {
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				check(b, errOf(e.Envs.Summaries(b.Context(), alice, page.filter, page.cursor, 50)))
			}
		})
	}
}

func TestPagesHoldEveryEnvironmentOnceNewestFirst(t *testing.T) {
	s := parallelServer(t)
	var ids []string
	for range 5 {
		s.jump(time.Second)
		ids = append(ids, s.launch(single).id)
	}
	slices.Reverse(ids)
	list := func(withEnded bool, betweenPages func()) (listed []string) {
		for cursor := ""; ; betweenPages() {
			page := must(s.Envs.List(t.Context(), alice, envs.Filter{WithEnded: withEnded}, cursor, 2))(t)
			for _, item := range page.Items {
				listed = append(listed, item.ID)
			}
			if cursor = page.Next; cursor == "" {
				return listed
			}
		}
	}
	equal(t, list(false, func() { environment{s: s, t: t, id: ids[1]}.end(teardown.End{}) }), ids)
	equal(t, list(true, func() {}), ids)
	equal(t, list(false, func() {}), slices.Delete(ids, 1, 2))
}

func TestABadPageIsAnError(t *testing.T) {
	s := parallelServer(t)
	s.launch(single)
	failsWith(t, errOf(s.Envs.List(t.Context(), alice, envs.Filter{WithEnded: true}, "unknown", 10)), fault.ErrInvalid, "cursor")
	failsWith(t, errOf(s.Envs.List(t.Context(), alice, envs.Filter{WithEnded: true}, "", 0)), fault.ErrInvalid, "limit")
}

func (j job) log(seq int, text string) error {
	return j.session().AppendLog(j.t.Context(), j.token, []grain.LogChunk{{Seq: seq, Stream: grain.Stdout, Text: text}})
}

func (e environment) log(name string, after int64) (lines []string, next int64) {
	e.t.Helper()
	log := must(e.s.Envs.Log(e.t.Context(), alice, e.id, name, after, 0))(e.t)
	for _, entry := range log.Entries {
		lines = append(lines, entry.Grain+": "+entry.Text)
	}
	return lines, log.Next
}

func TestLogsAreReadInOrderOfArrival(t *testing.T) {
	s, env := launched(t, blueprintOf("", module("a", ""), module("b", "")))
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
	failsWith(t, errOf(s.Envs.Log(t.Context(), alice, env.id, "c", 0, 0)), fault.ErrNotFound)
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
			log, err := s.Envs.Log(t.Context(), alice, "demo", "app", 0, time.Hour)
			return len(log.Entries) == 1, err
		}, func() { check(t, run.log(0, "hello")) })
		wakes(func() (bool, error) {
			orders, err := run.session().Renew(t.Context(), run.token)
			return orders.Cancel, err
		}, env.cancel)
		seen := env.view().Sequence
		wakes(func() (bool, error) {
			view, err := s.Envs.Watch(t.Context(), alice, "demo", seen, time.Hour)
			return view.Status == "failed", err
		}, func() { run.fail("cancelled") })
		wakes(func() (bool, error) {
			held, err := run.session().Claim(t.Context(), "request")
			return held.Run.Grain == "app", err
		}, func() { env.retry(envs.Retry{}) })
	})
}

func TestTailsAreSmallAndJoinUp(t *testing.T) {
	s := newServer(t)
	env := s.launch(single)
	run := s.claim(grain.Deploy, "app")
	var chunks []grain.LogChunk
	for i := range 5 {
		chunks = append(chunks, grain.LogChunk{Seq: i, Stream: grain.Stdout, Text: strings.Repeat(fmt.Sprint(i), 64<<10)})
	}
	check(t, run.session().AppendLog(t.Context(), run.token, chunks))
	var got []string
	for tail, upTo := (envs.Tail{Cut: true}), int64(0); tail.Cut; upTo = tail.Entries[0].Position - 1 {
		tail = must(s.Envs.LogTail(t.Context(), alice, env.id, "app", 0, upTo))(t)
		firsts := ""
		for _, entry := range tail.Entries {
			firsts += entry.Text[:1]
		}
		got = append(got, firsts)
	}
	equal(t, got, []string{"34", "12", "0"})
}

func TestTheHistoryTellsWhoDidWhatInOrder(t *testing.T) {
	s, env := launched(t, gated)
	s.claim(grain.Deploy, "app").stopAtGate("p1")
	check(t, env.approve("app", ""))
	s.claim(grain.Apply, "app").apply("thing").succeed(nil)
	env.tearDown("app")
	equal(t, env.history(), []string{
		"alice launching: from web.yaml",
		"app queued: waits for an agent", "app running", "app awaiting_approval: its plan waits for approval",
		"awaiting_approval: waits for approval of app",
		"alice app approved: plan p1", "launching", "app queued: waits for an agent", "app running", "app deployed", "active",
		"alice end_requested", "ending", "app destroying: waits for an agent", "app destroyed", "ended",
	})
}

func TestTheHistoryKeepsResultsThatTeardownOvertakes(t *testing.T) {
	s, env := launched(t, blueprintOf("", module("good", ""), module("bad", "")))
	good, bad := s.claim(grain.Deploy, "good").apply("a"), s.claim(grain.Deploy, "bad").apply("b")
	env.end(teardown.End{})
	before := len(env.history())
	good.succeed(nil)
	bad.fail("Error: quota")
	equal(t, env.history()[before:], []string{
		"good deployed", "good destroying: waits for an agent", "bad failed: Error: quota", "bad destroying: waits for an agent",
	})
}

func TestEachStepLastsUntilTheNext(t *testing.T) {
	s := newServer(t, func(c *engine.Config) { c.Lease = time.Hour })
	env := s.launch(single)
	run := s.claim(grain.Deploy, "app")
	steps := []grain.Step{{Name: "init"}, {Name: "plan", After: time.Second}, {Name: "late", After: time.Minute}}
	check(t, run.session().Progress(t.Context(), run.token, grain.Progress{Step: "late", Steps: steps}))
	s.jump(5 * time.Second)
	run.fail("no")
	env.retry(envs.Retry{})

	runs := must(s.Envs.Runs(t.Context(), alice, env.id, "app"))(t)
	end := epoch.Add(5 * time.Second)
	equal(t, []string{runs[0].Outcome, runs[1].Outcome}, []string{"", "failed"})
	equal(t, runs[1].Steps, []envs.Step{
		{Name: "init", StartedAt: epoch, EndedAt: epoch.Add(time.Second)},
		{Name: "plan", StartedAt: epoch.Add(time.Second), EndedAt: end},
		{Name: "late", StartedAt: end, EndedAt: end},
	})
}

func (e environment) overview(caller access.Caller) overview.Overview {
	e.t.Helper()
	return must(e.s.Overviews.Get(e.t.Context(), caller, e.id))(e.t)
}

func TestAllowedCommandsFollowRoleAndState(t *testing.T) {
	s := newServer(t)
	env := s.launch(single)
	equal(t, env.overview(as("alice", access.Member)).May, overview.Allowed{Extend: true, Cancel: true, End: true, Reveal: true})
	equal(t, env.overview(as("bob", access.Developer)).May, overview.Allowed{Reveal: true})
	equal(t, env.overview(as("alice", access.Viewer)).May, overview.Allowed{})
	s.claim(grain.Deploy, "app").fail("no")
	equal(t, env.overview(as("bob", access.Admin)).May,
		overview.Allowed{Extend: true, Retry: true, End: true, Abandon: true, DeclareAgentDead: true, Reveal: true, Update: true, FindDrift: true, PreviewTeardown: true})
	env.is("failed: app=failed")
	env.end(teardown.End{})
	equal(t, env.overview(alice).May, overview.Allowed{Reveal: true})
}

func TestOverviewSaysWhatATeardownWouldLeave(t *testing.T) {
	s := newServer(t)
	env := s.launch(blueprintOf("outputs: {z: {value: 'http://a', kind: link}, a: {value: b, sensitive: true}}",
		module("net", ""), module("db", "net", "mode: no-termination"), module("app", "db")))
	equal(t, env.overview(alice).KeepReasons, nil)
	s.deploy("net", "db", "app")
	view := env.overview(alice)
	contains(t, view.KeepReasons["db"], "no-termination")
	delete(view.KeepReasons, "db")
	equal(t, view.KeepReasons, map[string]string{"net": "db depends on it", "app": ""})
	equal(t, view.OutputKinds, []overview.OutputKind{{Name: "z", Kind: "link"}, {Name: "a", Kind: "regular", Sensitive: true}})
}
