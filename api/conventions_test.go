package api_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/access"
)

func (f *fixture) developer(name string) *client.Client {
	f.t.Helper()
	return must(client.New(client.Config{URL: f.url, Token: f.tokenFor(name, access.Developer)}))(f.t)
}

func (f *fixture) labelled(name, blueprint, labels string) wire.LaunchRequest {
	return wire.LaunchRequest{Blueprint: blueprint, Name: name, File: &wire.BlueprintFile{
		Path: blueprint + ".yaml", Content: []byte(gated + "\nlabels: {" + labels + "}"), Snapshot: f.snapshot,
	}}
}

func TestFiltersHoldAcrossPages(t *testing.T) {
	f := newFixture(t)
	ci := f.developer("ci")
	for _, launch := range []struct {
		by      *client.Client
		request wire.LaunchRequest
	}{
		{f.client, f.labelled("a", "web", "team: x, tier: 'k=v'")}, {ci, f.labelled("b", "web", "team: y")},
		{ci, f.labelled("c", "db", "team: x")}, {f.client, f.labelled("d", "db", "")}, {ci, f.labelled("e", "web", "team: x")},
	} {
		check(t, errOf(launch.by.Start(t.Context(), launch.request)))
	}
	f.reachGate()
	f.asAdmin(http.MethodDelete, environments+"/e", "")
	for query, want := range map[string]string{
		"": "abcd", "all=true": "abcde", "status=ended": "e", "status=launching": "bcd", "status=active": "",
		"status=ended,awaiting_approval": "ae", "status=ended&status=awaiting_approval": "ae",
		"owner=ci": "bc", "owner=c%25": "", "blueprint=db": "cd", "owner=ci&blueprint=web&all=true": "be",
		"label=team": "abc", "label=team=x": "ac", "label=team=": "", "label=team=x&label=tier=k=v": "a",
	} {
		var names []string
		for cursor, more := "", true; more; more = cursor != "" {
			var page wire.EnvironmentPage
			reply := f.asAdmin(http.MethodGet, environments+"?limit=1&cursor="+cursor+"&"+query, "")
			check(t, json.Unmarshal([]byte(reply.body), &page))
			if reply.status != http.StatusOK || len(page.Items) != min(1, len(want)) {
				t.Fatalf("%s: %+v", query, reply)
			}
			for _, env := range page.Items {
				names = append(names, env.Name)
			}
			cursor = page.Next
		}
		if slices.Sort(names); strings.Join(names, "") != want {
			t.Errorf("%s: got %q, want %q", query, names, want)
		}
	}
}

func TestCursorOutlivesItsEnvironment(t *testing.T) {
	f := newFixture(t)
	f.start("a", nil)
	f.start("b", nil)
	first := get[wire.EnvironmentPage](f, environments+"?limit=1")
	f.asAdmin(http.MethodDelete, environments+"/"+first.Items[0].ID, "")
	second := get[wire.EnvironmentPage](f, environments+"?cursor="+first.Next)
	if len(second.Items) != 1 || second.Items[0].ID == first.Items[0].ID {
		t.Errorf("after %+v came %+v", first, second)
	}
}

func TestIdempotencyKey(t *testing.T) {
	f := newFixture(t)
	request := f.labelled("demo", "web", "")
	ids, errs := make([]string, 8), make([]error, 8)
	var racing sync.WaitGroup
	for i := range ids {
		racing.Go(func() {
			env, err := f.client.StartOnce(t.Context(), "key", request)
			ids[i], errs[i] = env.ID, err
		})
	}
	racing.Wait()
	if check(t, errs...); len(slices.Compact(slices.Clone(ids))) != 1 {
		t.Fatalf("launches at once gave %q", ids)
	}

	var refusal *client.Error
	_, err := f.client.StartOnce(t.Context(), "key", f.labelled("other", "web", ""))
	if !errors.As(err, &refusal) || refusal.Status != http.StatusConflict || !strings.Contains(refusal.Detail, ids[0]) {
		t.Errorf("another request: %v", err)
	}
	f.asAdmin(http.MethodDelete, environments+"/demo", "")
	if again, err := f.client.StartOnce(t.Context(), "key", request); err != nil || again.ID != ids[0] || again.Status != wire.Ended {
		t.Errorf("after its end: %+v, %v", again, err)
	}
	if other, err := f.developer("ci").StartOnce(t.Context(), "key", request); err != nil || other.ID == ids[0] {
		t.Errorf("another caller: %+v, %v", other, err)
	}

	// A launch that was refused does not use its key up.
	if _, err := f.client.StartOnce(t.Context(), "second", request); err == nil {
		t.Error("a name was given twice")
	}
	_, err = f.client.StartOnce(t.Context(), "second", f.labelled("other", "web", ""))
	all, listErr := f.client.Environments(t.Context(), wire.ListEnvironmentsParams{All: true})
	if check(t, err, listErr); len(all) != 3 {
		t.Errorf("there are %d environments", len(all))
	}
	if _, err := f.client.StartOnce(t.Context(), strings.Repeat("k", 256), request); !errors.As(err, &refusal) || refusal.Errors[0].Field != "Idempotency-Key" {
		t.Errorf("a long key: %v", err)
	}
}

func TestProblemsNameTheirFields(t *testing.T) {
	f := newFixture(t)
	f.start("demo", nil)
	launch := func(change func(*wire.LaunchRequest)) string {
		request := f.labelled("", "web", "")
		change(&request)
		text := must(json.Marshal(request))(t)
		return string(text)
	}
	for _, test := range []struct{ path, body, fields, detail string }{
		{"?limit=ten", "", "limit", "whole number"},
		{"?limit=501", "", "limit", "500"},
		{"?limit=1&limit=2", "", "limit", "once"},
		{"?all=maybe", "", "all", "true or false"},
		{"?status=done", "", "status", "ended"},
		{"?cursor=demo", "", "cursor", "earlier page"},
		{"/demo?wait=1m", "", "wait", "whole number"},
		{"/demo/logs/stream?after=x", "", "after", "whole number"},
		{"", `{}`, "blueprint", "required"},
		{"", `{"blueprint": "web", "no_expiry": "yes"}`, "no_expiry", "string"},
		{"", `{"blueprint": "web", "durtion": "1h"}`, "durtion", "no field"},
		{"", launch(func(r *wire.LaunchRequest) { r.Duration = "soon" }), "duration", "soon"},
		{"", launch(func(r *wire.LaunchRequest) { r.Name = "a\nb" }), "name", ""},
		{"", launch(func(r *wire.LaunchRequest) { r.Inputs = wire.Values{"count": []byte(`"x"`), "size": []byte("1")} }), "inputs.count inputs.size", ""},
		{"", launch(func(r *wire.LaunchRequest) {
			r.Inputs = wire.Values{"password": []byte(`"` + strings.Repeat("x", 4<<20+1) + `"`)}
		}), "inputs.password", "4 MiB"},
		{"/demo/extend", `{"duration": "soon"}`, "duration", "soon"},
	} {
		method := http.MethodPost
		if test.body == "" {
			method = http.MethodGet
		}
		var problem wire.Problem
		check(t, json.Unmarshal([]byte(f.asAdmin(method, environments+test.path, test.body).body), &problem))
		var fields []string
		for _, mistake := range problem.Errors {
			fields = append(fields, mistake.Field)
		}
		if slices.Sort(fields); problem.Status != http.StatusBadRequest || strings.Join(fields, " ") != test.fields || !strings.Contains(problem.Errors[0].Detail, test.detail) {
			t.Errorf("%s: got %.300v", test.fields, problem)
		}
	}
}

func TestServedDescriptionIsValidAndFitsAReply(t *testing.T) {
	f := newFixture(t)
	description := must(openapi3.NewLoader().LoadFromData([]byte(f.call("", http.MethodGet, "/openapi.yaml", "").body)))(t)
	check(t, description.Validate(t.Context()))
	f.start("demo", nil)
	for path, schema := range map[string]string{environments: "EnvironmentPage", "/server": "Server", environments + "?limit=x": "Problem"} {
		reply := get[map[string]any](f, path)
		check(t, description.Components.Schemas[schema].Value.VisitJSON(reply))
	}
}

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
