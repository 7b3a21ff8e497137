package torque_test

import (
	"encoding/base64"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/gittest"
)

func TestTerraformProvider(t *testing.T) {
	c := newClient(t)
	const (
		dev      = "/api/spaces/dev"
		item     = `"blueprint_name": "web", "repository_name": "infra"`
		policies = "PUT " + dev + "/repositories/infra/blueprints/web/policies"
		labels   = `[{"key":"team","value":"web"},{"key":"cost","value":"low"}]`
	)

	// Apply.
	c.call(200, "POST /api/spaces", `{"name": "dev", "color": "darkGreen", "icon": "flow", "users_count": 0, "groups_count": 0}`)
	c.call(200, "POST /api/settings/parameters", `{"name": "key", "value": "hush-hush", "sensitive": true, "description": "A key"}`)
	c.call(200, "POST "+dev+"/settings/parameters", `{"name": "region", "value": "north", "sensitive": false, "description": ""}`)
	c.call(200, "POST "+dev+"/repositories", `{`+c.repo+`, "repository_type": "github",
		"branch": "main", "repository_name": "infra", "eac_auto_registration": false}`)
	limits := `{"max_duration":"P0DT300M","default_duration":"PT120M","default_extend":"PT2H","max_active_environments":1,"always_on":false,"allow_scheduling":true}`
	c.call(200, policies, limits)
	c.call(200, "PUT "+dev+"/blueprints/display_name", `{`+item+`, "display_name": "Site"}`)
	c.call(200, "POST "+dev+"/catalog", `{`+item+`}`)
	c.call(200, "PUT "+dev+"/catalog/labels", `{`+item+`, "labels": ["new"]}`)
	launch := `{"environment_name": "demo", "blueprint_name": "web", "owner_email": "ana@example.test", "description": "", "inputs": {"size": "l"},
		"tags": {"activity": "test"}, "collaborators": {"collaborators_emails": null, "all_space_members": false}, "automation": true,
		"scheduled_end_time": "", "duration": "", "id": "", "workflows": null,
		"blueprint_source": {"BlueprintName": null, "RepositoryName": "infra", "Branch": null, "Commit": null}}`
	env := c.start(dev, launch)
	c.call(409, "POST "+dev+"/environments", launch).says("limit of live environments")
	c.call(200, "PUT "+env+"/labels", `{"added_labels": `+labels+`, "removed_labels": null}`)
	c.run(grain.Succeeded)

	// A second plan.
	c.call(200, "GET "+dev).has("", `{"name":"dev","color":"darkGreen","icon":"flow"}`)
	c.call(200, "GET /api/settings/parameters/key").has("", `{"name":"key","value":"***","sensitive":true,"description":"A key"}`)
	c.call(200, "GET "+dev+"/settings/parameters").has("", `[{"name":"region","value":"north","sensitive":false,"description":""}]`)
	c.call(200, "GET "+dev+"/repositories").has("0.name", "infra", "0.status", "Connected")
	c.call(200, "GET "+dev+"/blueprints").has("0.name", "web", "0.display_name", "Site", "0.enabled", "true", "0.repository_name", "infra",
		"0.repository_branch", "main", "0.policies", limits, "0.labels", `[{"name":"new"}]`, "0.num_of_active_environments", "1")
	c.call(200, "GET "+env).has("details.definition.labels", labels, "details.definition.tags", `[{"name":"activity","value":"test"}]`,
		"owner.email", "ana@example.test", "initiator.email", "admin", "details.state.execution.retention.kind", "time")

	// Changes in place.
	c.call(200, "PUT "+dev, `{"name": "dev", "color": "pink", "icon": "flow"}`)
	c.call(200, "GET /api/spaces").has("1.color", "pink")
	c.call(200, "PUT "+dev+"/settings/parameters/region", `{"value": "south", "sensitive": false, "description": ""}`)
	c.call(200, "GET "+dev+"/settings/parameters").has("0.value", "south")
	c.call(200, "PUT "+env+"/labels", `{"added_labels": [{"key": "team", "value": "ops"}], "removed_labels": [{"key": "team", "value": "web"}]}`)
	changed := strings.Replace(labels, "web", "ops", 1)
	c.call(200, "GET "+env).has("details.definition.labels", changed)
	c.call(200, "PUT "+env+"/update_v2/the%20demo/rename")
	c.call(200, "PUT "+env+"/collaborators", `{"collaborators_emails": ["bo@example.test"], "all_space_members": true}`)
	c.call(200, "GET "+env).has("details.definition.metadata.name", "the demo", "details.state.current_state", "active",
		"collaborators_info.collaborators.0.email", "bo@example.test", "collaborators_info.all_space_members", "true")

	// Destroy, which waits for no teardown.
	c.call(409, "DELETE "+dev).says("live environments")
	c.call(200, "PUT "+env+"/labels", `{"added_labels": null, "removed_labels": `+changed+`}`)
	c.call(202, "DELETE "+env)
	c.call(202, "DELETE "+env)
	c.call(200, "GET "+env).has("details.computed_status", "Terminating", "details.definition.labels", "[]")
	c.call(200, "DELETE "+dev+"/catalog/web?repository_name=infra")
	c.call(200, "PUT "+dev+"/catalog/icons", `{`+item+`, "icon": "nodes"}`)
	c.call(200, policies, `{"max_duration": "", "default_duration": "PT2H", "default_extend": "PT2H", "max_active_environments": null}`)
	c.call(200, "PUT "+dev+"/catalog/labels", `{`+item+`, "labels": null}`)
	c.call(200, "GET "+dev+"/blueprints").has("0.enabled", "false", "0.labels", "[]", "0.policies.max_duration", "", "0.policies.max_active_environments", "null")
	c.call(200, "DELETE "+dev+"/repositories?repository_name=infra")
	c.call(200, "DELETE "+dev+"/settings/parameters/region")
	c.call(200, "DELETE /api/settings/parameters/key")
	destroyed := make(chan struct{})
	go func() {
		defer close(destroyed)
		c.run(grain.Succeeded)
	}()
	c.call(200, "DELETE "+dev)
	<-destroyed
	c.call(404, "GET "+dev).says("no space")
}

func TestTorqueCLI(t *testing.T) {
	c := withCatalog(t)
	c.call(200, "GET /api/spaces").has("0.name", "default")
	c.call(200, "GET "+space+"/agents").has("0.name", "local")
	c.call(200, "GET "+space+"/blueprints").has("0.blueprint_name", "web", "0.tags", "[]", "0.inputs.0.possible_values", `["s","l"]`, "0.inputs.1.default_value", "")
	c.call(200, "GET "+space+"/catalog/web?repository_name=infra").has("details.description", "A web site",
		"details.inputs.0.has_default_value", "true", "details.inputs.0.default_value", "s", "details.outputs", `[{"name":"url","value":""}]`)
	validate := func(text string) answer {
		return c.call(200, "POST "+space+"/validations/blueprints", `{"blueprint_raw_64": "`+base64.StdEncoding.EncodeToString([]byte(text))+`"}`)
	}
	validate(web).has("", `{"errors":[]}`)
	validate(strings.Replace(web, ".inputs.size", ".inputs.sise", 1)).says("line 4")

	c.call(200, "GET "+space+"/automation/workflows/launch_details").has("", "[]")
	env := c.start(space, `{"blueprint_name": "web", "environment_name": "demo", "duration": "PT120M", "inputs": {}, "automation": false,
		"source": {"repository_name": "infra", "branch": "main"}}`)
	c.call(200, "GET "+env).has("details.computed_status", "Launching")
	c.run(grain.Succeeded)
	c.call(200, "GET "+space+"/eac").has("", "[]")
	got := c.call(200, "GET "+env).has("details.computed_status", "Active", "cost", "null", "details.state.errors", "[]",
		"details.state.outputs", `[{"name":"url","value":"http://demo.test/s","kind":"link"}]`,
		"details.definition.inputs.0.value", "***", "details.state.grains.0.state.current_state", "Deployed")
	if log := c.call(200, "GET "+got.text("details.state.grains.0.state.stages.0.activities.0.log")).body; !strings.Contains(log, "working\n") {
		t.Errorf("the log is %q", log)
	}

	const endTime, zoneless = "details.state.execution.end_time", "2006-01-02T15:04:05"
	expiry, err := time.Parse(time.RFC3339, got.text(endTime))
	check(t, err)
	got.has("details.state.execution.start_time", expiry.Add(-2*time.Hour).Format(time.RFC3339Nano))
	c.call(422, "PUT "+env+"/scheduled_end_time?value="+expiry.Add(-time.Hour).Format(zoneless)).says("only be moved later")
	c.call(200, "PUT "+env+"/scheduled_end_time?value="+expiry.Add(time.Hour).Format(zoneless))
	c.call(200, "PUT "+env+"/extend", `{"duration": "PT1H"}`)
	c.call(200, "GET "+env).has(endTime, expiry.Add(2*time.Hour).Format(time.RFC3339))

	const list = "GET " + space + "/environments?count=20"
	c.call(200, list+"&filter=my&active_only=true").has("0.id", path.Base(env))
	c.call(200, list+"&filter=automation").has("", "[]")
	c.as("other", access.Viewer).call(200, list+"&filter=my").has("", "[]")
	c.call(202, "DELETE "+env)
	c.run(grain.Succeeded)
	c.call(404, "DELETE "+env).says("has ended")
	c.call(200, list+"&active_only=true").has("", "[]")
	c.call(200, list+"&active_only=false").has("0.details.computed_status", "Ended", "0.details.state.current_state", "inactive")
	c.call(200, "DELETE "+space+"/catalog/web?repository_name=infra")
	c.call(200, "GET "+space+"/catalog").has("", "[]")
}

func TestJenkinsPlugin(t *testing.T) {
	c := withCatalog(t).as("jenkins", access.Member)
	for _, want := range []struct {
		outcome        grain.Outcome
		status, errors string
	}{
		{grain.Succeeded, "Active", "[]"},
		{grain.Failed, "Active With Error", `[{"message":"app: out of quota"}]`},
	} {
		env := c.start(space, `{"blueprint_name": "web", "sandbox_name": "`+string(want.outcome)+`", "artifacts": {}, "automation": true,
			"inputs": {"size": "l"}, "duration": "PT30M", "description": "From a build"}`)
		c.call(200, "GET "+env).has("details.computed_status", "Launching", "details.state.current_state", "active",
			"details.definition.metadata.name", string(want.outcome))
		c.run(want.outcome)
		c.call(200, "GET "+env).has("details.computed_status", want.status, "details.state.errors", want.errors)
		c.call(200, "GET "+space+"/environments?filter=automation&count=1").has("0.id", path.Base(env))
		c.call(202, "DELETE "+env)
		if want.outcome == grain.Succeeded {
			c.run(grain.Succeeded)
		}
		c.call(200, "GET "+env).has("details.computed_status", "Ended")
	}
}

// To replace an environment, the provider asks for its end and at once starts the next.
func TestReplacementWaitsForTeardown(t *testing.T) {
	for name, next := range map[string]struct{ limit, body string }{
		"same name":    {"null", demo},
		"at the limit": {"1", `{"blueprint_name": "web", "environment_name": "other", "duration": "PT1H"}`},
	} {
		t.Run(name, func(t *testing.T) {
			c := withCatalog(t)
			c.call(200, "PUT "+space+"/repositories/infra/blueprints/web/policies", `{"max_active_environments": `+next.limit+`}`)
			old := c.start(space, demo)
			c.run(grain.Succeeded)
			c.call(202, "DELETE "+old)

			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, c.url+space+"/environments", strings.NewReader(next.body))
			check(t, err)
			request.Header.Set("Authorization", "Bearer "+c.token)
			status := make(chan int, 1)
			go func() {
				defer close(status)
				if response, err := http.DefaultClient.Do(request); err == nil {
					response.Body.Close()
					status <- response.StatusCode
				}
			}()
			select {
			case got := <-status:
				t.Fatalf("got %d before the teardown", got)
			case <-time.After(500 * time.Millisecond):
			}
			c.run(grain.Succeeded)
			if got := <-status; got != http.StatusAccepted {
				t.Errorf("got %d after the teardown", got)
			}
		})
	}
}

func TestSpaceNamesIgnoreCase(t *testing.T) {
	c := newClient(t)
	c.call(200, "POST /api/spaces", `{"name": "MySpace", "color": "pink"}`)
	c.call(200, "PUT /api/spaces/MySpace", `{"name": "MySpace", "color": "darkGreen"}`)
	c.call(200, "GET /api/spaces/MySpace").has("name", "myspace", "color", "darkGreen")
	c.call(409, "POST /api/spaces", `{"name": "MYSPACE"}`).says("already")
	c.call(200, "DELETE /api/spaces/MySpace")
}

func TestCLIStartsWithoutAName(t *testing.T) {
	c := withCatalog(t)
	for _, now := range []string{"1/5/2026 10:00\u202fAM", "01/05/2026 10:00", "05.01.2026 10:00", "05.01.2026 10:00", "2026-01-05 10.00", "2026. 1. 5. 오전 10:00"} {
		env := c.start(space, `{"blueprint_name": "web", "environment_name": "web-`+now+`", "duration": "PT120M"}`)
		c.call(200, "GET "+env).has("details.definition.metadata.name", "web-"+path.Base(env)[:4])
	}
	for _, chosen := range []string{"web-2026-01-05", "web-2026-01-05-10.00", "demo-05.01.2026 10:00"} {
		env := c.start(space, `{"blueprint_name": "web", "environment_name": "`+chosen+`"}`)
		c.call(200, "GET "+env).has("details.definition.metadata.name", chosen)
	}
}

func TestCLICanShowAnEnvironment(t *testing.T) {
	c, repo := newClient(t), gittest.New(t)
	repo.Commit(map[string]string{"blueprints/web.yaml": strings.Replace(web, "kind: terraform", "kind: terraform, matrix: {zone: [a]}", 1), "module/main.tf": `variable "size" {}`})
	c.call(200, "POST "+space+"/repositories", `{"repository_name": "infra", "repository_url": "file://`+repo.Dir+`"}`)
	for _, body := range []string{demo, `{"blueprint_name": "web", "owner_email": "ana@example.test"}`} {
		got := c.call(200, "GET "+c.start(space, body)).has("details.state.grains.0.name", "app(a)", "details.state.grains.0.path", "app[a]")
		if _, err := time.Parse(time.RFC3339, got.text("owner.join_date")); err != nil {
			t.Errorf("the owner's join_date: %v", err)
		}
	}
}
