package web_test

import (
	"encoding/json"
	"net/url"
	"os"
	"testing"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/web/internal/webtest"
)

const allIsWell = ".badge.success[data-status=active]"

func TestHeavy_BrowserShowsWhatWasRolledBack(t *testing.T) {
	c := launchChanging(t, shellGrain("check", "on-failure: {then: rollback},", "test << .inputs.size >> != broken || { echo 'it does not answer' >&2; exit 1; }"))
	b := asAdmin(c.Server)
	b.Go(c.path)
	b.Wait(allIsWell, "Active")
	c.update("size", "broken", "active")
	b.Wait("#setback", "rolled it back to revision 1")
	b.Wait("#setback pre", "it does not answer")
	b.Lacks(allIsWell)
	b.Inspect("environment-rolled-back")

	first, err := c.Engine.Envs.Launch(t.Context(), c.Admin, envs.Launch{Blueprint: "it", Inputs: map[string]json.RawMessage{"size": []byte(`"broken"`), "key": []byte(`"k3y-k3y"`)}})
	webtest.Check(t, err)
	b.Go(listPath + "/" + first.ID)
	b.Wait("#remains", "the launch was rolled back, because check failed")
	b.Wait("#remains pre", "it does not answer")
	b.Inspect("environment-launch-rolled-back")
	b.Go(listPath + "?status=any")
	b.Wait("#results", "the last update was rolled back, because check failed")
	b.Wait(".badge.warning[data-status=ended]", "Ended")
	b.Lacks(allIsWell)
	b.Inspect("environments-rolled-back")
	c.update("size", "large", "active")
	b.Wait(allIsWell, "Active")
}

func TestHeavy_BrowserShowsADriftCheckThatFailedAndAFix(t *testing.T) {
	c := launchChanging(t, changingModule)
	b := asAdmin(c.Server)
	check := func(verdict string) {
		t.Helper()
		b.Go(c.path)
		b.Follow("#find-drift")
		b.Wait("#inspection[data-done] .badge", verdict)
		b.Go(c.path)
	}
	webtest.Check(t, os.Remove(c.outside))
	check("Failed")
	b.Wait("#unchecked", "could not check app")
	b.Lacks(allIsWell)
	b.Inspect("environment-unchecked")

	webtest.Check(t, os.WriteFile(c.outside, []byte("changed by hand"), 0o600))
	check("Drifted")
	b.Lacks("#unchecked, " + allIsWell)
	v := c.As("owner", access.Member)
	v.Post(c.path+"/fix-drift", formOf("drifted", "another")).Is(409).Has("a check found it in app")
	b.Click("#fix > button")
	c.update("text", "other", "active")
	v.Post(c.path+"/fix-drift", formOf("version", "1")).Is(409).Has("revision 2: inputs text")
	b.Go(c.path)
	b.Click("#fix > button")
	b.Follow(":popover-open button.primary")
	b.Wait("#fixed", "was fixed by admin")
	b.Wait(allIsWell, "Active")
	b.Follow("#drift a")
	b.Wait(".finding .badge", "Fixed since")
	b.Inspect("drift-fixed")
}

func TestHeavy_BrowserShowsNoPlanOrOutputThatDoesNotHold(t *testing.T) {
	s := webtest.New(t)
	s.Connect("infra", map[string]string{
		"blueprints/it.yaml": `spec_version: 2
inputs: {text: {default: first-text}}
outputs: {key: {value: << .grains.source.outputs.text >>, sensitive: true}}
grains:
  source: {kind: terraform, spec: {source: {path: module}, auto-approve: false, inputs: [{text: << .inputs.text >>}]}}
  a-reader-with-a-long-name: {kind: terraform, spec: {source: {path: module}, inputs: [{text: << .grains.source.outputs.text >>}]}}
  apart: {kind: terraform, spec: {source: {path: module}, inputs: [{text: same}]}}
`,
		"module/main.tf": "variable \"text\" {}\nresource \"terraform_data\" \"it\" { input = var.text }\noutput \"text\" { value = var.text }",
	})
	s.RunAgent()
	b := asAdmin(s)
	answer := func(verdict string) {
		t.Helper()
		b.Follow("#questions .button")
		b.Type("[name=comment]", "Not with --force on a Friday")
		b.Follow("[value=" + verdict + "]")
	}
	b.Go(itPath)
	b.Follow(launchButton)
	l := launched(t, s)
	answer("reject")
	b.Wait("#failure", "Not with --force on a Friday")
	b.Wait("#correct", "Update")
	b.Inspect("environment-rejected")
	b.Follow("#retry")
	answer("approve")
	b.Wait("#status", "Active")

	b.Go(l.path)
	b.Wait(".log-grain", "a-reader-with-a-long-name")
	b.Expect(`[...document.querySelectorAll(".log-grain")].some(label => label.scrollWidth > label.clientWidth)`, "false")

	b.Follow("#update")
	b.Type(field("text"), "second-text")
	b.Follow("[value=dry-run]")
	b.Wait("#inspection[data-done] #inspection-tally", "Would change: 1 · May change: 1 · No changes: 1")
	b.Inspect("dry-run-may-change")
	b.Follow("[value=update]")
	answer("reject")
	b.Go(l.path + "/plan?grain=source")
	b.Wait("#standing", "rejected by admin")
	b.Inspect("review-rejected")
	b.Go(l.path)
	b.Click("#undo > button")
	b.Follow(":popover-open button.primary")
	b.Wait("#status", "Active")
	b.Go(l.path + "/plan?grain=source")
	b.Wait("#verdict", "last applied")
	b.Expect(`document.body.textContent.includes("second-text")`, "false")

	l.update("text", "third-text", "awaiting_approval")
	b.Go(l.path)
	b.Click("#outputs form button")
	b.Wait("#outputs", "first-text")
	b.Wait("#outdated", "before the last change")
	b.Inspect("environment-outputs-outdated")
	webtest.Check(t, errOf(s.Engine.Gates.Approve(t.Context(), s.Admin, l.id, gates.Answer{Grain: "source"})))
	b.Wait("#status", "Active")
	b.Lacks("#outputs [data-copy]")
	b.Click("#outputs form button")
	b.Wait("#outputs", "third-text")
}

func TestHeavy_BrowserMendsATeardownWithTheLatestCommit(t *testing.T) {
	s := webtest.New(t)
	blueprint := func(command string) map[string]string {
		return map[string]string{"blueprints/it.yaml": "spec_version: 2\ngrains:\n" +
			"  app: {kind: shell, spec: {activities: {deploy: {commands: [echo hello]}, destroy: {commands: [" + command + " bye]}}}}\n"}
	}
	repository := s.Connect("infra", blueprint("ehco"))
	l := launchDemo(t, s, nil)
	l.RunAgent()
	l.await("active")
	member := l.As("owner", access.Member)
	member.Post(l.path+"/end", nil)
	l.await("end_failed")
	member.Get(l.path).Lacks("Mend the teardown")
	member.Post(l.path+"/end", url.Values{"how": {"mend"}, "latest": {"true"}}).Is(403)

	repository.Commit(blueprint("echo"))
	b := asAdmin(l.Server)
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
