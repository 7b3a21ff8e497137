package providerhost

import "testing"

func TestOnlyAFailureThatASchemaMayCauseIsDoubted(t *testing.T) {
	const missing, refused = "Error: Missing required argument", "Error: access denied"
	for _, test := range []struct {
		configured [2]bool
		stderr     string
		doubted    bool
	}{
		{[2]bool{false, false}, refused, true},
		{[2]bool{true, false}, refused, false},
		{[2]bool{true, false}, missing, true},
		{[2]bool{true, true}, missing, false},
		{[2]bool{true, true}, `Error: no resource type "a_trimmed"`, true},
	} {
		var h Host
		for _, configured := range test.configured {
			p := &proxy{schema: &trimmedSchema{trimmed: map[string]bool{"a_trimmed": true}}}
			p.answered.Store(true)
			p.configured.Store(configured)
			h.proxies = append(h.proxies, p)
		}
		if doubt := h.RetryReason(test.stderr); (doubt != nil) != test.doubted {
			t.Errorf("%+v: the doubt is %v", test, doubt)
		}
	}
}
