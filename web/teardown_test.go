package web_test

import (
	"net/url"
	"testing"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/web/internal/webtest"
)

func TestHeavy_BrowserMendsATeardownWithTheLatestCommit(t *testing.T) {
	s := webtest.New(t)
	blueprint := func(command string) map[string]string {
		return map[string]string{"blueprints/it.yaml": "spec_version: 2\ngrains:\n" +
			"  app: {kind: shell, spec: {activities: {deploy: {commands: [echo hello]}, destroy: {commands: [" + command + " bye]}}}}\n"}
	}
	repository := s.Connect("infra", blueprint("ehco"))
	owner := access.Caller{Name: "owner", Space: "default", Roles: map[string]access.Role{"default": access.Developer}}
	env, err := s.Engine.Envs.Launch(t.Context(), owner, envs.Launch{Blueprint: "it", Name: "demo"})
	webtest.Check(t, err)
	l := demo{Server: s, t: t, id: env.ID, path: "/spaces/default/environments/" + env.ID}
	l.RunAgent()
	l.await("active")
	member := l.As("owner", access.Member)
	member.Post(l.path+"/end", nil)
	l.await("end_failed")
	member.Get(l.path).Lacks("Mend the teardown")
	member.Post(l.path+"/end", url.Values{"how": {"mend"}, "latest": {"true"}}).Is(403)

	repository.Commit(blueprint("echo"))
	b := l.Browser()
	b.Go(l.Link(l.Engine.Access.AdminToken()))
	b.Go(l.path)
	b.Click("#mend > button")
	b.Type("#mend textarea", "-target=app")
	b.Inspect("environment-mend")
	b.Follow(`#mend button[value="mend"]`)
	b.Wait("main", "teardown destroys all that the grain made")

	b.Go(l.path)
	b.Click("#mend > button")
	b.Click(`#mend input[name="latest"]`)
	b.Follow(`#mend button[value="mend"]`)
	l.await("ended")
}
