package web_test

import (
	"testing"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/web/internal/webtest"
)

var shop = map[string]string{
	"blueprints/shop.yaml": `spec_version: 2
description: A shop, its database and their network.
instructions: {text: "Open the **url**, and sign in as ` + "`admin`" + ` with the password."}
inputs:
  team: {pattern: '^[a-z]+$', validation-description: Use lower-case letters.}
outputs:
  url: {value: 'https://<< .grains.app.outputs.name >>.example.test', kind: link}
  database: {value: '<< .grains.database.outputs.name >>'}
  password: {value: '<< .grains.database.outputs.password >>'}
grains:
  network:
    kind: terragrunt
    spec:
      source: {path: live/service}
      inputs: [{name: 'net-<< .inputs.team >>'}]
      outputs: [name]
  database:
    kind: terragrunt
    spec:
      source: {path: live/service}
      inputs: [{name: 'db-<< .grains.network.outputs.name >>'}]
      outputs: [name, password]
  app:
    kind: terragrunt
    depends-on: network
    spec:
      source: {path: live/service}
      auto-approve: false
      inputs: [{name: 'shop-<< .inputs.team >>'}]
      outputs: [name]
      scripts: {pre-tf-init: {source: {path: greet.sh}}}
`,
	"greet.sh":                    `printf '\033[32mcredentials are good\033[0m\n'; echo 'the token expires soon' >&2`,
	"live/service/terragrunt.hcl": `terraform { source = "../../modules/service" }`,
	"modules/service/main.tf": `
variable "name" { type = string }
resource "terraform_data" "service" { input = { name = var.name, ports = [80, 443] } }
resource "terraform_data" "login" { triggers_replace = sensitive("open-sesame") }
output "name" { value = terraform_data.service.output.name }
output "password" {
  value     = terraform_data.login.triggers_replace
  sensitive = true
}`,
}

func TestHeavy_JourneyFromSignInToTheEnd(t *testing.T) {
	s := webtest.New(t)
	s.AddUser("operator", access.Developer)
	s.Connect("infra", shop)
	b := s.Browser()

	b.Go("/")
	b.Type("[name=user]", "operator")
	b.Type("[name=password]", webtest.Password)
	b.Follow("main button")
	b.Inspect("journey-catalog")
	b.Follow(`a[href*="/blueprints/shop"]`)
	b.Type("[name=name]", "shop-preview")
	b.Type(`[name="inputs.team"]`, "Not Lower")
	b.Follow("#launch button.primary")
	b.Wait(".field-error", "lower-case")
	b.Inspect("journey-form-error")
	b.Type(`[name="inputs.team"]`, "blue")
	b.Follow("#launch button.primary")

	// The agent starts only now, so all that follows reaches the page without a reload.
	b.Wait("#status", "Launching")
	b.Click("#extend > button")
	b.Type("[name=duration]", "45m")
	s.RunAgent()
	b.Wait(".log", "Apply complete!")
	b.Wait("#questions", "needs approval")
	if got := webtest.Eval[string](b, `document.querySelector(":popover-open :focus")?.value ?? ""`); got != "45m" {
		t.Fatalf("after the updates, the focused field of the open dialog has %q", got)
	}
	b.Follow("#extend .primary")
	b.Wait("#history", "by 45m")
	b.Wait(".dag-node[data-status=deployed]", "database")

	b.Follow(`.sections a[href$="/approvals"]`)
	b.Wait(".inbox", "2 to create")
	b.Inspect("inbox")
	b.Follow(".inbox .button")
	b.Wait(".diff", "known after apply")
	b.Wait(".diff", "sensitive")
	b.Type("[name=comment]", "Looks right")
	b.Inspect("review")
	b.Follow("[value=approve]")

	b.Wait("#status", "Active")
	b.Wait(`#outputs a[href="https://shop-blue.example.test"]`, "shop-blue")
	for _, step := range []string{"pre-tf-init", "init", "plan", "apply"} {
		b.Wait(".steps", step)
	}
	b.Wait(".log .ansi-green", "credentials are good")
	b.Wait(".log [data-stream=stderr]", "the token expires soon")
	b.Inspect("environment-active")
	if webtest.Eval[bool](b, `document.documentElement.outerHTML.includes("open-sesame")`) {
		t.Error("the password is in the page before it is revealed")
	}
	b.Click(`.dag-node[href$="=database"]`)
	b.Wait("#grain-title", "database")
	b.Click("#outputs form button")
	b.Wait("#outputs", "open-sesame")
	b.Wait("#history", "revealed")

	b.Click("#end > button")
	b.Wait("#end-dialog", "terraform_data.service")
	b.Inspect("environment-end")
	b.Follow("#end .primary")
	b.Wait("#status", "Ended")
	b.Wait(".log", "2 destroyed")
	b.Inspect("environment-ended")
	b.Follow("#history a")
	b.Wait("table", "Looks right")
	b.Inspect("history")
	b.Go("/spaces/default/environments?status=any")
	b.Wait("table", "shop-preview")
	b.Inspect("environments")
}
