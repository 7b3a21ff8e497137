package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain"
)

func (j job) log(seq int, text string) error {
	return j.session().AppendLog(j.t.Context(), j.token, []grain.LogChunk{{Seq: seq, Stream: grain.Stdout, Text: text}})
}

func (e environment) log(name string, after int64) (lines []string, next int64) {
	e.t.Helper()
	log, err := e.s.Envs.Log(e.t.Context(), alice, e.id, name, after, 0)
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
		var err error
		tail, err = s.Envs.LogTail(t.Context(), alice, env.id, "app", 0, upTo)
		check(t, err)
		firsts := ""
		for _, entry := range tail.Entries {
			firsts += entry.Text[:1]
		}
		got = append(got, firsts)
	}
	equal(t, got, []string{"34", "12", "0"})
}
