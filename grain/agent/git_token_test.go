package agent

import (
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/gittest"
)

func TestALentTokenIsSentAsItsHostWantsIt(t *testing.T) {
	t.Parallel()
	module := privateModule(t)
	for prefix, user := range map[string]string{"ATCTT3x": "x-token-auth", "BBDC-": ""} {
		store, other := gittest.ServeHTTPAs(t, user, prefix).Remote(module), gittest.ServeHTTP(t)
		if result, log := deployModules(t, store, nil, store.URL); result.Outcome != grain.Succeeded {
			t.Errorf("%s: got %+v\n%s", prefix, result, log)
		}
		if result, _ := deployModules(t, store, nil, other.Remote(module).URL); result.Outcome != grain.Failed || len(other.Tokens()) > 0 {
			t.Errorf("%s: got %+v, and another port %q", prefix, result, other.Tokens())
		}
	}
}
