package web_test

import (
	"testing"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/web/internal/webtest"
)

func TestBrowserSignIn(t *testing.T) {
	s := webtest.New(t)
	s.AddUser("operator", engine.Admin)
	b := s.Browser()
	b.Go("/login?next=/nowhere")
	b.Type("[name=user]", "operator")
	b.Type("[name=password]", "a wrong one")
	b.Follow("main button")
	b.Wait("[role=alert]", "the user or the password is wrong")
	b.Inspect("sign-in")
	b.Type("[name=password]", webtest.Password)
	b.Follow("main button")
	b.Wait("h1", "Not Found")
	b.Click(".account-menu summary")
	b.Inspect("not-found")
}
