package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/mask"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func reads(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprintf("%s", got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func TestAReviewPutsTheMostHarmfulFirst(t *testing.T) {
	t.Parallel()
	review, err := Read([]byte(`{"format_version": "1.2", "resource_changes": [
		{"address": "a.new", "mode": "managed", "change": {"actions": ["create"]}},
		{"address": "a.same", "mode": "managed", "change": {"actions": ["no-op"], "before": {}}},
		{"address": "a.moved", "previous_address": "a.old", "mode": "managed", "change": {"actions": ["no-op"], "before": {}}},
		{"address": "a.theirs", "mode": "managed", "change": {"actions": ["update"], "before": {}, "importing": {"id": "x"}}},
		{"address": "a.swapped", "mode": "managed", "change": {"actions": ["create", "delete"], "before": {}}},
		{"address": "a.dropped", "mode": "managed", "change": {"actions": ["forget"], "before": {}}},
		{"address": "a.gone", "mode": "managed", "change": {"actions": ["delete"], "before": {}}},
		{"address": "data.a.read", "mode": "data", "change": {"actions": ["read"], "before": {}}}],
		"output_changes": {"url": {"actions": ["create"]}, "same": {"actions": ["no-op"]}}}`))
	check(t, err)
	reads(t, review.Changes, "[{destroy a.gone} {replace a.swapped} {forget a.dropped} {import a.theirs} "+
		"{update a.theirs} {create a.new} {move a.moved} {output url}]")
	reads(t, review.Imports, "[a.theirs]")
	reads(t, review.Existing, "[a.same a.moved a.swapped a.dropped a.gone]")
}

func TestAReviewKeepsValuesWholeAndKnowsTheSecrets(t *testing.T) {
	t.Parallel()
	review, err := Read([]byte(`{"format_version": "1.2",
		"variables": {"account": {"value": 123456789012345678901}, "password": {"value": "in"}},
		"output_changes": {"key": {"actions": ["create"], "after": "out"}, "url": {"actions": ["create"], "after": "plain"}},
		"configuration": {"root_module": {
			"variables": {"password": {"sensitive": true}}, "outputs": {"url": {}, "key": {"sensitive": true}}}}}`))
	check(t, err)
	reads(t, review.Variables["account"], "123456789012345678901")
	reads(t, review.Secrets, `["in" "out"]`)
	reads(t, review.Outputs, "[key url]")
}

func TestWhatIsNoPlanIsRefusedWithoutBeingQuoted(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "{}", `{"format_version": "1.2", "variables": hunter2`} {
		if _, err := Read([]byte(text)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestTextIsThePlanAlone(t *testing.T) {
	t.Parallel()
	const refresh = "a.b: Refreshing state... [id=1]\n\n"
	const changes = "OpenTofu used the selected providers to generate\n\nPlan: 1 to add.\n\nChanges to Outputs:\n  + a = 1\n"
	reads(t, Text(refresh+changes+"\n──────\n\nSaved the plan to: /run/plan\n\nTo perform exactly"), changes)
	reads(t, Text(refresh+"No changes. All is well.\n"), "No changes. All is well.\n")
	reads(t, Text("in words that are new\n"), "in words that are new\n")
}

func TestRedact(t *testing.T) {
	t.Parallel()
	var known mask.Set
	known.Add("known-secret")
	for name, c := range map[string]struct{ plan, want string }{
		"the parts in clear go": {
			`{"variables": {}, "prior_state": {}, "configuration": {}, "serial": 123456789012345678901}`,
			`{"serial":123456789012345678901}`,
		},
		"marks are followed": {
			`{"change": {"after": {"a": [1, 2], "b": {"c": 3}, "d": null}, "after_sensitive": {"a": [false, true], "b": true, "d": true}}}`,
			`{"change":{"after":{"a":[1,"***"],"b":"***","d":null},"after_sensitive":{"a":[false,true],"b":true,"d":true}}}`,
		},
		"copies and known secrets are hidden": {
			`{"before": "marked-secret", "before_sensitive": true, "copy": "a marked-secret", "other": "a known-secret"}`,
			`{"before":"***","before_sensitive":true,"copy":"a ***","other":"a ***"}`,
		},
		"an output may have any name": {
			`{"output_changes": {"after": {"after": 1, "after_sensitive": true}}, "outputs": {"value": {"sensitive": true, "value": 2}}}`,
			`{"output_changes":{"after":{"after":"***","after_sensitive":true}},"outputs":{"value":{"sensitive":true,"value":"***"}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			redacted, err := Redact([]byte(c.plan), &known)
			check(t, err)
			reads(t, redacted, c.want)
		})
	}
}

func TestAResourceIsFoundAtItsAddressOrByItsIDAtANewOne(t *testing.T) {
	t.Parallel()
	review, err := Read([]byte(`{"format_version": "1.2", "prior_state": {"values": {"root_module": {
		"resources": [{"mode": "managed", "type": "t", "name": "twin", "values": {"id": "same"}}],
		"child_modules": [{"address": "module.m", "resources": [{"mode": "managed", "type": "t", "name": "moved", "index": 0, "values": {"id": "1"}}]}]}}}}`))
	check(t, err)
	found, vanished := review.Refreshed([]grain.Resource{
		{Address: "t.twin", Type: "t", ID: "same"}, {Address: "t.elsewhere", Type: "t", ID: "same"}, {Address: "t.moved", Type: "t", ID: "1"},
	})
	if len(found) != 2 || len(vanished) != 1 || vanished[0].Address != "t.elsewhere" {
		t.Errorf("found %v, and not %v", found, vanished)
	}
}

func TestAProvidersSettingsChangeOnlyWithWhatItReads(t *testing.T) {
	t.Parallel()
	settings := func(region, size string) map[string]string {
		review, err := Read([]byte(`{"format_version": "1.2", "variables": {"region": {"value": "` + region + `"}, "size": {"value": "` + size + `"}},
			"configuration": {"provider_config": {"plain": {},
			"aws": {"expressions": {"region": {"references": ["var.region"]}, "default_tags": [{"tags": {"references": ["var.size"]}}]}},
			"aws.local": {"expressions": {"region": {"references": ["local.region"]}}}}}}`))
		check(t, err)
		return review.Providers
	}
	first, resized := settings("eu", "small"), settings("eu", "large")
	if len(first) != 2 || first["aws"] != resized["aws"] || first["aws"] == settings("us", "small")["aws"] || first["aws.local"] == resized["aws.local"] {
		t.Errorf("got %q, and then %q", first, resized)
	}
}
