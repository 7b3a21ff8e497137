package web_test

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/web/internal/webtest"
)

func signInForm(password string) url.Values {
	return url.Values{"user": {"operator"}, "password": {password}}
}

func sessionCookie(t *testing.T, reply webtest.Reply) *http.Cookie {
	t.Helper()
	for _, cookie := range (&http.Response{Header: reply.Header}).Cookies() {
		if strings.Contains(cookie.Name, "session") {
			return cookie
		}
	}
	t.Fatalf("no session among %v", reply.Header["Set-Cookie"])
	return nil
}

func TestPasswordSession(t *testing.T) {
	s := parallelServer(t)
	s.AddUser("operator", access.Member)
	v := s.Stranger()
	login := v.Get("/spaces/default/catalog?q=a").Is(303).Location()
	v.Post(login, signInForm("a-wrong-one")).Is(401).Has("the user or the password is wrong", `value="operator"`).Lacks("a-wrong-one")
	in := v.Post(login, signInForm(webtest.Password)).Is(303)
	cookie := sessionCookie(t, in)
	if in.Location() != "/spaces/default/catalog?q=a" || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure {
		t.Errorf("went to %s with %s", in.Location(), cookie)
	}
	if _, err := s.Engine.Access.Authenticate(t.Context(), cookie.Value); !errors.Is(err, fault.ErrUnknownCaller) {
		t.Errorf("the cookie as a token gives %v", err)
	}
	page := v.Get("/").Is(200).Has("operator")
	if policy := page.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	v.Post("/logout", nil).Is(303)
	s.Stranger().Send(http.MethodGet, "/", nil, http.Header{"Cookie": {cookie.Name + "=" + cookie.Value}}).Is(303)
	s.Stranger().Send(http.MethodGet, "/", nil, http.Header{"Cookie": {cookie.Name + "=" + s.Engine.Access.AdminToken()}}).Is(303)
	v.Send(http.MethodGet, "/", nil, http.Header{"Sec-Fetch-Mode": {"cors"}}).Is(401)

	for range 5 {
		v.Post("/login", signInForm("a-wrong-one")).Is(401)
	}
	if limited := v.Post("/login", signInForm(webtest.Password)).Is(429); limited.Header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
}

func TestLinkSession(t *testing.T) {
	t.Parallel()
	var ahead atomic.Int64
	s := webtest.New(t, func(c *engine.Config) {
		c.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	})
	brief, err := s.Engine.Access.CreateToken(t.Context(), s.Admin, access.TokenRequest{Name: "brief", Role: access.Viewer, Duration: "1h"})
	webtest.Check(t, err)
	link, late, v := s.Link(brief.Secret), s.Link(brief.Secret), s.Stranger()

	// Neither a preview nor another site uses it up.
	v.Send(http.MethodHead, link, nil, http.Header{"Sec-Fetch-Site": {"none"}}).Is(200)
	v.Get(link).Is(200).Has("only if you made it yourself")
	v.Send(http.MethodGet, link, nil, http.Header{"Sec-Fetch-Site": {"cross-site"}}).Is(200).Has("only if you made it yourself")
	cookie := sessionCookie(t, v.Post(link, nil).Is(303))
	v.Get("/").Is(200)
	v.Get("/spaces/default/settings/tokens").Is(403)
	s.Stranger().Open(link).Is(401).Has("has been used")
	s.Stranger().Open("/login/" + cookie.Value).Is(401)
	s.Stranger().Send(http.MethodGet, "/", nil, http.Header{"Cookie": {cookie.Name + "=" + strings.TrimPrefix(late, "/login/")}}).Is(303)

	ahead.Store(int64(3 * time.Minute))
	s.Stranger().Open(late).Is(401)
	v.Get("/").Is(200)
	ahead.Store(int64(61 * time.Minute))
	v.Get("/").Is(303)

	token := s.Token("ci", access.Member)
	s.With(token).Post("/logout", nil).Is(303)
	v = s.With(token)
	v.Get("/").Is(200)
	webtest.Check(t, s.Engine.Access.RevokeToken(t.Context(), s.Admin, "ci"))
	v.Get("/").Is(303)
}

func TestCookiesOfOtherServers(t *testing.T) {
	t.Parallel()
	first, second := webtest.New(t), webtest.New(t)
	v := first.As("one", access.Viewer)
	other := second.Stranger()
	other.Client.Jar = v.Client.Jar
	other.Open(second.Link(second.Engine.Access.AdminToken())).Is(303)
	v.Get("/").Is(200)
	other.Get("/").Is(200)

	secure := webtest.New(t, func(c *engine.Config) { c.PublicURL = "https://torq.test" })
	if cookie := sessionCookie(t, secure.Stranger().Open(secure.Link(secure.Engine.Access.AdminToken()))); !cookie.Secure || !strings.HasPrefix(cookie.Name, "__Host-") {
		t.Errorf("under https, the cookie is %s", cookie)
	}
}

func TestFormsFromElsewhereAreRefused(t *testing.T) {
	s := parallelServer(t)
	s.AddUser("operator", access.Admin)
	for path, v := range map[string]*webtest.Visitor{"/login": s.Stranger(), "/logout": s.As("a", access.Admin)} {
		with := func(token string) url.Values {
			return url.Values{"csrf": {token}, "user": {"operator"}, "password": {webtest.Password}}
		}
		v.Send(http.MethodPost, path, with(""), nil).Is(403)
		own := v.CSRF()
		v.Send(http.MethodPost, path, with(s.Stranger().CSRF()), nil).Is(403)
		v.Send(http.MethodPost, path, with(own), http.Header{"Sec-Fetch-Site": {"same-site"}}).Is(403)
		v.Send(http.MethodPost, path, with(own), http.Header{"Origin": {"http://elsewhere.test"}}).Is(403)
		v.Send(http.MethodPost, path, with(own), http.Header{"Origin": {s.URL}}).Is(303)
	}
}

func TestNextStaysOnTheSite(t *testing.T) {
	t.Parallel()
	v := webtest.New(t).As("a", access.Viewer)
	for _, next := range []string{"", "https://elsewhere.test", "//elsewhere.test", `/\elsewhere.test`, "/\t/elsewhere.test", "javascript:1", `/a/../\elsewhere.test`} {
		if to := v.Get("/login?next=" + url.QueryEscape(next)).Is(303).Location(); to != "/" {
			t.Errorf("%q leads to %q", next, to)
		}
	}
}

func TestSpacesAndTheme(t *testing.T) {
	s := parallelServer(t)
	webtest.Check(t, s.Engine.Spaces.Create(t.Context(), s.Admin, "other"))
	s.As("a", access.Admin).Get("/spaces/other/catalog").Is(403)
	admin := s.With(s.Engine.Access.AdminToken())
	admin.Get("/spaces/*/settings/tokens").Is(404)
	admin.Get("/spaces/other/catalog").Is(200)
	admin.Post("/theme", url.Values{"theme": {"dark"}}).Is(303)
	admin.Get("/").Is(200).Has(`data-theme="dark"`, "/spaces/other/settings", `data-live="/spaces/other/catalog"`)
	// A list that is kept current in another tab is no visit.
	admin.Send(http.MethodGet, catalogPath, nil, http.Header{"Sec-Fetch-Mode": {"cors"}}).Is(200)
	admin.Get("/").Has("/spaces/other/settings")
}
