package grain

import "testing"

func TestOnlyAnIDThatNoOtherAccountCanHaveIsGlobal(t *testing.T) {
	idOf := func(attributes string) string {
		state, err := ReadState([]byte(`{"version": 4, "serial": 1, "lineage": "l", "resources": [
			{"mode": "managed", "type": "t", "name": "n", "instances": [{"attributes": ` + attributes + `}]}]}`))
		if err != nil {
			t.Fatal(err)
		}
		return state.Instances[0].GlobalID
	}
	for attributes, global := range map[string]bool{
		`{"id": "alerts", "arn": "arn:aws:sns:us-east-1:1:alerts"}`:                   true,
		`{"id": "/subscriptions/1/resourceGroups/web"}`:                               true,
		`{"id": "net", "self_link": "https://www.googleapis.com/compute/v1/p/1/net"}`: true,
		`{"id": "default/web"}`:  false,
		`{"id": 7, "arn": null}`: false,
	} {
		if got := idOf(attributes); (got != "") != global {
			t.Errorf("%s has the global id %q", attributes, got)
		}
	}
	if idOf(`{"id": "/subscriptions/1/resourceGroups/Web"}`) != idOf(`{"id": "/subscriptions/1/resourcegroups/web"}`) {
		t.Error("two spellings of one Azure id differ")
	}
}
