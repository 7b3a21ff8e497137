package api_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/api/wire"
)

// startLarge launches environments of which two fill a page, and returns them as a list orders them.
func (f *fixture) startLarge(count int) []wire.Environment {
	for i := range count {
		_, err := f.client.Start(f.t.Context(), wire.LaunchRequest{
			Blueprint: "web", Name: fmt.Sprint("large-", i), Inputs: wire.Values{"text": []byte(`"` + strings.Repeat("x", 600_000) + `"`)},
			File: &wire.BlueprintFile{Path: "web.yaml", Content: []byte(strings.Replace(gated, "inputs: {", "inputs: {text: {}, ", 1)), Snapshot: f.snapshot},
		})
		check(f.t, err)
	}
	listed, err := f.client.Environments(f.t.Context(), wire.ListEnvironmentsParams{Brief: true})
	check(f.t, err)
	for i := range listed {
		listed[i], err = f.client.Environment(f.t.Context(), listed[i].ID)
		check(f.t, err)
	}
	return listed
}

func TestAPageOfLargeEnvironmentsIsShortOnlyIfAsked(t *testing.T) {
	f := newFixture(t)
	all := f.startLarge(5)
	for query, want := range map[string]wire.EnvironmentPage{
		"":                                      {Items: all},
		"?limit=3":                              {Items: all[:3], Next: all[2].ID},
		"?short_pages=true":                     {Items: all[:2], Next: all[1].ID},
		"?short_pages=true&cursor=" + all[2].ID: {Items: all[3:]},
	} {
		var page wire.EnvironmentPage
		reply := f.asAdmin(http.MethodGet, environments+query, "")
		check(t, json.Unmarshal([]byte(reply.body), &page))
		if !reflect.DeepEqual(page, want) || reply.contentType != "application/json" || strings.Contains(reply.body, "open-sesame") {
			t.Errorf("%q gave %d items of %s, and next %q", query, len(page.Items), reply.contentType, page.Next)
		}
	}
}

func TestEachEnvironmentVisitsEveryPageUntilItIsStopped(t *testing.T) {
	f := newFixture(t)
	all, enough := f.startLarge(5), errors.New("enough")
	for _, c := range []struct {
		limit, failAt, want int
		err                 error
	}{{want: 5}, {limit: 3, want: 3}, {failAt: 3, want: 3, err: enough}} {
		var seen []wire.Environment
		err := f.client.EachEnvironment(t.Context(), wire.ListEnvironmentsParams{Limit: c.limit}, func(env wire.Environment) error {
			if seen = append(seen, env); len(seen) == c.failAt {
				return enough
			}
			return nil
		})
		if !errors.Is(err, c.err) || !reflect.DeepEqual(seen, all[:c.want]) {
			t.Errorf("%+v saw %d: %v", c, len(seen), err)
		}
	}
}

func TestABriefListHasNoValues(t *testing.T) {
	f := newFixture(t)
	env := f.start("demo", nil)
	want := wire.Environment{
		ID: env.ID, Name: "demo", Space: "default", Blueprint: "web", Owner: env.Owner, Status: env.Status, Reason: env.Reason,
		Revision: 1, Sequence: env.Sequence, CreatedAt: env.CreatedAt, ExpiresAt: env.ExpiresAt,
		Inputs: wire.Values{}, Outputs: wire.Values{}, Grains: map[string]wire.Grain{},
	}
	listed, err := f.client.Environments(t.Context(), wire.ListEnvironmentsParams{Brief: true})
	if err != nil || !slices.EqualFunc(listed, []wire.Environment{want}, func(a, b wire.Environment) bool { return reflect.DeepEqual(a, b) }) {
		t.Errorf("got %+v, %v; want %+v", listed, err, want)
	}
}
