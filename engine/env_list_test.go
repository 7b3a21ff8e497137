package engine_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/store/storetest"
)

func TestSummariesComeInPagesNewestFirst(t *testing.T) {
	s := newServer(t)
	for _, name := range []string{"a", "b", "c"} {
		s.launch(single, named(name))
		s.jump(time.Second)
	}
	first, err := s.Envs.Summaries(t.Context(), alice, envs.Filter{Owner: "alice"}, "", 2)
	check(t, err)
	second, err := s.Envs.Summaries(t.Context(), alice, envs.Filter{Owner: "alice"}, first.Next, 2)
	check(t, err)
	equal(t, []string{first.Items[0].Name, first.Items[1].Name, second.Items[0].Name, second.Next}, []string{"c", "b", "a", ""})
	failsWith(t, errOf(s.Envs.Summaries(t.Context(), alice, envs.Filter{}, "nowhere", 2)), fault.ErrInvalid, "cursor")
}

func TestASearchFindsAPartInAnyCase(t *testing.T) {
	t.Parallel()
	s := newServer(t)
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
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	records, err := store.Open(b.Context(), storetest.Address(b), bytes.Repeat([]byte{7}, store.KeySize))
	must(err)
	defer records.Close()
	must(records.Write(b.Context(), func(tx *store.Tx) (err error) {
		for i := 0; i < 10_000 && err == nil; i++ {
			err = tx.CreateEnvironment(store.Environment{
				ID: fmt.Sprint("id", i), Name: fmt.Sprint("env", i), Space: "default", Blueprint: "web",
				Owner: fmt.Sprint("user", i%100), CreatedAt: epoch.Add(time.Duration(i) * time.Minute),
			}, store.Revision{}, nil, nil)
		}
		return err
	}))
	e, err := engine.New(b.Context(), records, engine.Config{Mirrors: b.TempDir()})
	must(err)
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
				must(errOf(e.Envs.Summaries(b.Context(), alice, page.filter, page.cursor, 50)))
			}
		})
	}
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
			page, err := s.Envs.List(t.Context(), alice, envs.Filter{WithEnded: withEnded}, cursor, 2)
			check(t, err)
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
	t.Parallel()
	s := newServer(t)
	s.launch(single)
	failsWith(t, errOf(s.Envs.List(t.Context(), alice, envs.Filter{WithEnded: true}, "unknown", 10)), fault.ErrInvalid, "cursor")
	failsWith(t, errOf(s.Envs.List(t.Context(), alice, envs.Filter{WithEnded: true}, "", 0)), fault.ErrInvalid, "limit")
}
