package web_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/torq-env/torq/engine/access"
)

func TestAHeldFormIsGoodForOneBrowserAndOneAddress(t *testing.T) {
	s := newShop(t)
	own, foreign := http.Header{"Origin": {s.URL}}, http.Header{"Origin": {"http://elsewhere.test"}}
	form := shopForm(formOf("csrf", "of-the-last-session", "inputs.api key", "typed-secret"))
	v := s.Stranger()
	v.Send(http.MethodPost, shopPath, form, foreign).Is(303)
	v.Send(http.MethodPost, shopPath, form, nil).Is(303)
	sealed := regexp.MustCompile(`name="held" value="([^"]+)"`)
	held := formOf("held", v.Send(http.MethodPost, shopPath, form, own).Is(401).Lacks("typed-secret").Find(sealed))

	v.Open(s.Link(s.Token("member", access.Member))).Is(303)
	v.Send(http.MethodPost, shopPath, form, own).Is(403).Has("signed in as <strong>member", "Send the form again")
	v.Send(http.MethodPost, shopPath, held, foreign).Is(403)
	v.Send(http.MethodPost, shopPath, held, nil).Is(403)
	v.Send(http.MethodPost, shopPath+"/commands", held, own).Is(403)
	s.As("another", access.Member).Send(http.MethodPost, shopPath, held, own).Is(403)
	if all := liveEnvironments(t, s); len(all) > 0 {
		t.Fatal("a form that was refused has launched")
	}
	v.Send(http.MethodPost, shopPath, held, own).Is(303)
	launched(t, s).hasInputs("title", `"Hats"`, "api key", `"typed-secret"`)
}
