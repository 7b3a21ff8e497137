package plan

import (
	"testing"

	"github.com/torq-env/torq/grain"
)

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
