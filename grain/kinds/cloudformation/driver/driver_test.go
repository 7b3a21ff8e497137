package driver

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kind/ledger"
	"github.com/torq-env/torq/grain/kinds/cloudformation"
	"github.com/torq-env/torq/grain/workspace"
)

// These tests cover what moto cannot show. The scripts cloudformation and cloudformation_faults in cmd/torq/e2e have the rest.

func value(text string) grain.Value { return grain.Value{JSON: json.RawMessage(text)} }

func TestStackNames(t *testing.T) {
	for _, c := range []struct{ grain, key, given, want string }{
		{"web", "", "", "torq-web-env"},
		{"web", "stack-name-prefix", "My-org-", "My-org-web-env"},
		{"web", "stack-name-prefix", "team", "team-web-env"},
		{"web", "stack-name", "Exact", "Exact"},
		{"web", grain.ParameterKey(cloudformation.PrefixParameter), "space", "space-web-env"},
		{"Web", "", "", `torq-web-\w{6}-env`},
		{"app.db[eu west]", "", "", `torq-app-db-eu-wes-\w{6}-env`},
		{"twelve-chars-and-then-many-more", "", "", `torq-twelve-chars-\w{6}-env`},
		{"数据库", "", "", `torq-\w{6}-env`},
	} {
		run := grain.Run{EnvID: "env", Grain: c.grain, Spec: grain.Spec{Values: map[string]grain.Value{c.key: value(`"` + c.given + `"`)}}}
		if got, err := stackName(run); err != nil || !regexp.MustCompile("^"+c.want+"$").MatchString(got) {
			t.Errorf("%s: got %s, %v, want %s", c.grain, got, err, c.want)
		}
	}
	a, _ := stackName(grain.Run{Grain: "a b"})
	if b, _ := stackName(grain.Run{Grain: "a_b"}); a == b {
		t.Errorf("two grains have the stack %s", a)
	}
}

func TestInputsAsParameters(t *testing.T) {
	for _, c := range []struct{ parameterType, input, want string }{
		{"String", `"012345"`, "012345"},
		{"Number", `123456789012345678`, "123456789012345678"},
		{"String", `"null"`, "null"},
		{"String", `""`, ""},
		{"String", `"a\nb {{x}}"`, "a\nb {{x}}"},
		{"String", `null`, "the template's parameters P have no default; add them to the grain's inputs"},
		{"String", `["a",1.10,true]`, "a,1.10,true"},
		{"String", `"[\"a\",\"b\"]"`, `["a","b"]`},
		{"String", `[{"a":1}]`, `[{"a":1}]`},
		{"List<AWS::EC2::Subnet::Id>", `"[\"a\", \"b\"]"`, "a,b"},
		{"CommaDelimitedList", `"a,b"`, "a,b"},
		{"CommaDelimitedList", `[]`, ""},
		{"CommaDelimitedList", `["a","b,c"]`, "item 2 of the input P has a comma, at which CloudFormation would split it"},
		{"CommaDelimitedList", `[["a"]]`, "item 1 of the input P is a list or a map, which a CloudFormation list cannot hold"},
	} {
		var bound template
		bound.Parameters = []cloudformation.Parameter{{Name: "P", Type: c.parameterType}}
		var got string
		if err := bound.bind(map[string]grain.Value{"P": value(c.input)}); err != nil {
			got = err.Error()
		} else {
			got = *bound.values[0].ParameterValue
		}
		if got != c.want {
			t.Errorf("%s as %s: got %q, want %q", c.input, c.parameterType, got, c.want)
		}
	}
}

type logHost struct {
	workspace.Host
	log strings.Builder
}

func (h *logHost) Log(_ grain.Stream, text string) { h.log.WriteString(text) }

func (*logHost) Progress(grain.Progress) {}

// driverFor returns a driver whose CloudFormation answers each call with the XML of its result, or refuses it with "error TEXT".
func driverFor(t *testing.T, answer func(action string, r *http.Request) string) *driver {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		action := r.FormValue("Action")
		result := answer(action, r)
		if text, refused := strings.CutPrefix(result, "error "); refused {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, "<ErrorResponse><Error><Code>ValidationError</Code><Message>%s</Message></Error></ErrorResponse>", text)
			return
		}
		fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
	}))
	t.Cleanup(server.Close)
	d := &driver{
		Workspace: workspace.New(grain.Run{ID: "run", Instance: "instance", Action: grain.Deploy}, t.TempDir(), nil, &logHost{}, nil),
		cfn:       cfn.New(cfn.Options{Region: "us-east-1", BaseEndpoint: &server.URL}),
		ledger:    &ledger.Ledger[record]{Details: record{Name: "root", Owned: "arn:root"}},
	}
	d.record = &d.ledger.Details
	return d
}

func TestOutputsThatAreShortSecretsOrConditional(t *testing.T) {
	d := driverFor(t, nil)
	d.template.secrets, d.template.ConditionalOutputs, d.Spec.Outputs = []string{"42"}, []string{"Absent", "Pin"}, []string{"Absent"}
	s := stack{Stack: types.Stack{Outputs: []types.Output{{OutputKey: new("Pin"), OutputValue: new("42")}}}}
	if err := d.setOutputs(s); err != nil || !d.Outputs["Pin"].Sensitive || string(d.Outputs["Absent"].Value) != "null" {
		t.Errorf("%v: %+v", err, d.Outputs)
	}
	d.Spec.Outputs = []string{"Pine"}
	if err := d.setOutputs(s); err == nil || err.Error() != "the grain lists the output Pine, which its stack lacks (it has Absent, Pin)" {
		t.Errorf("got %v", err)
	}
}

// tags writes XML elements, given their names and contents in turn.
func tags(pairs ...string) (xml string) {
	for pair := range slices.Chunk(pairs, 2) {
		xml += "<" + pair[0] + ">" + pair[1] + "</" + pair[0] + ">"
	}
	return xml
}

func change(action, name, resourceType string, more ...string) string {
	return tags("member", tags("ResourceChange", tags("Action", action, "LogicalResourceId", name, "ResourceType", resourceType)+tags(more...)))
}

func detail(name, recreation string, more ...string) string {
	return tags("member", tags("Target", tags("Attribute", "Properties", "Name", name, "RequiresRecreation", recreation)+tags(more...)))
}

func TestAChangeSetAsAPlan(t *testing.T) {
	var requests []string
	d := driverFor(t, func(action string, r *http.Request) string {
		ready := tags("Status", "CREATE_COMPLETE")
		switch valued := r.FormValue("IncludePropertyValues") == "true"; {
		case action == "CreateChangeSet":
			requests = append(requests, r.FormValue("DeploymentMode")+" "+r.FormValue("IncludeNestedStacks"))
			if r.FormValue("DeploymentMode") != "" {
				return "error not for this stack"
			}
			return tags("Id", "arn:set", "StackId", "arn:root")
		case r.FormValue("ChangeSetName") == "arn:inner-set":
			return ready + tags("Changes", change("Remove", "Logs", "AWS::S3::Bucket", "PolicyAction", "Retain", "PhysicalResourceId", "logs"))
		case valued:
			// As AWS does, this leaves out a change.
			return ready + tags("Changes", change("Add", "Queue", "AWS::SQS::Queue", "AfterContext", `{"Properties": {"Delay": "5", "Tags": [ {"Key": "a"} ]}}`)+
				change("Modify", "Database", "AWS::RDS::DBInstance", "Details",
					detail("Engine", "Always", "Path", "/Properties/Engine", "BeforeValue", "mysql", "AfterValue", "{{changeSet:KNOWN_AFTER_APPLY}}")+
						detail("Key", "Never", "Path", "/Properties/Key", "AfterValue", "first line\nsecond line")))
		case r.FormValue("NextToken") == "":
			return ready + tags("NextToken", "more", "Changes", change("Add", "Queue", "AWS::SQS::Queue")+
				change("Modify", "Inner", cloudformation.StackType, "ChangeSetId", "arn:inner-set"))
		}
		return ready + tags("Changes", change("Modify", "Server", "AWS::EC2::Instance", "Replacement", "Conditional", "Details", detail("Type", "Conditionally"))+
			change("Modify", "Database", "AWS::RDS::DBInstance", "Replacement", "True", "PolicyAction", "ReplaceAndSnapshot", "Details", detail("Engine", "Always"))+
			change("Modify", "Opaque", cloudformation.StackType)+change("Remove", "Topic", "AWS::SNS::Topic", "PolicyAction", "Delete"))
	})
	d.Mask.Add("first line\nsecond line")
	d.template.Resources = []cloudformation.Resource{{Name: "Inner", Type: cloudformation.StackType}}
	drifted := types.Stack{DriftInformation: &types.StackDriftInformation{StackDriftStatus: types.StackDriftStatusDrifted}}
	plan, err := d.planChangeSet(t.Context(), stack{drifted, "arn:root", owned})
	want := `The change set arn:set

  - destroy Topic (AWS::SNS::Topic)

-/+ replace Server (AWS::EC2::Instance)
      Type (may force replacement)
      whether it is replaced or only updated is known once it is applied

-/+ replace Database (AWS::RDS::DBInstance)
      Engine: mysql -> (known after apply) (forces replacement)
      Key: (none) -> ***
      a snapshot of the present one is kept

  . forget Inner/Logs (AWS::S3::Bucket)
      id: logs
      the present one is retained, outside the stack

  ~ update Inner (AWS::CloudFormation::Stack)

  ~ update Opaque (AWS::CloudFormation::Stack)
      what changes inside it is not shown: any of its resources may be replaced or destroyed

  + create Queue (AWS::SQS::Queue)
      Delay: 5
      Tags: [{"Key":"a"}]
`
	if diff := cmp.Diff(want, plan.Text); err != nil || diff != "" || plan.NoChanges || len(plan.Changes) != 7 {
		t.Errorf("%v, %v\n%s", err, plan.Changes, diff)
	}
	if diff := cmp.Diff([]string{"REVERT_DRIFT true", " true"}, requests); diff != "" {
		t.Error(diff)
	}
}

func TestARefusedChangeSetSaysWhy(t *testing.T) {
	d := driverFor(t, func(action string, _ *http.Request) string {
		return map[string]string{
			"CreateChangeSet":   tags("Id", "arn:set", "StackId", "arn:root"),
			"DescribeChangeSet": tags("Status", "FAILED", "StatusReason", "Validation failed."),
			"DescribeEvents":    tags("OperationEvents", tags("member", tags("ValidationPath", "/Resources/Bucket", "ValidationStatusReason", "It exists."))),
		}[action]
	})
	_, err := d.planChangeSet(t.Context(), stack{id: "arn:root", relation: owned})
	if want := "CloudFormation refuses the change set: Validation failed.\n/Resources/Bucket: It exists."; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
	_, err = d.planChangeSet(t.Context(), stack{id: "arn:earlier", relation: owned})
	if err == nil || err.Error() != "another stack has taken the name root during the plan" {
		t.Errorf("got %v", err)
	}
}

func TestAFailureInANestedStackNamesItsResource(t *testing.T) {
	event := func(second int, name, id, status, reason string) string {
		resourceType := "AWS::S3::Bucket"
		if strings.HasPrefix(id, "arn:") {
			resourceType = cloudformation.StackType
		}
		return tags("member", tags("EventId", fmt.Sprint(second), "Timestamp", fmt.Sprintf("2026-01-05T10:00:%02dZ", second), "LogicalResourceId", name,
			"PhysicalResourceId", id, "ResourceType", resourceType, "ResourceStatus", status, "ResourceStatusReason", reason))
	}
	d := driverFor(t, func(action string, r *http.Request) string {
		switch {
		case action == "DescribeStacks":
			return tags("Stacks", tags("member", tags("StackId", "arn:root", "StackStatus", "UPDATE_ROLLBACK_COMPLETE")))
		case r.FormValue("StackName") == "arn:inner":
			return tags("StackEvents", event(6, "Old", "old", "DELETE_SKIPPED", "")+event(5, "Bucket", "", "CREATE_FAILED", "It exists")+
				event(1, "Bucket", "", "CREATE_FAILED", "An earlier failure"))
		case r.FormValue("NextToken") == "":
			return tags("NextToken", "more", "StackEvents", event(8, "root", "arn:root", "UPDATE_ROLLBACK_COMPLETE", "")+
				event(7, "Inner", "arn:inner", "UPDATE_FAILED", "Embedded stack was not updated"))
		}
		return tags("StackEvents", event(4, "Inner", "arn:inner", "UPDATE_IN_PROGRESS", "")+event(3, "root", "arn:root", "UPDATE_COMPLETE", "")+
			event(2, "Other", "", "CREATE_FAILED", "An earlier failure"))
	})
	d.record.SeenEvent = "3"
	after, err := d.await(t.Context(), stack{id: "arn:root"})
	want := "Inner/Bucket (AWS::S3::Bucket) is CREATE_FAILED: It exists\nInner (AWS::CloudFormation::Stack) is UPDATE_FAILED: Embedded stack was not updated"
	if got := d.causes(after); err != nil || got != want || d.record.SeenEvent != "8" {
		t.Errorf("%v, after the event %s:\n%s", err, d.record.SeenEvent, got)
	}
	if diff := cmp.Diff([]string{"CloudFormation retains Inner/Old (AWS::S3::Bucket), old"}, d.LeftBehind); diff != "" {
		t.Error(diff)
	}
}

func TestDriftThatCloudFormationCannotCheckIsNotTakenForNone(t *testing.T) {
	for _, status := range []string{tags("DetectionStatus", "DETECTION_FAILED"), tags("DetectionStatus", "DETECTION_COMPLETE", "StackDriftStatus", "UNKNOWN")} {
		d := driverFor(t, func(action string, _ *http.Request) string {
			return map[string]string{
				"DetectStackDrift":                  tags("StackDriftDetectionId", "id"),
				"DescribeStackDriftDetectionStatus": status + tags("DetectionStatusReason", "Access denied"),
			}[action]
		})
		if _, err := d.planDrift(t.Context(), stack{id: "arn:root", relation: owned}); err == nil || !strings.HasSuffix(err.Error(), "every resource: Access denied") {
			t.Errorf("%s: got %v", status, err)
		}
	}
}

func TestAnOldStatusIsNotTakenForTheEndOfAnUpdate(t *testing.T) {
	event := func(status, reason string) string {
		return tags("member", tags("EventId", status, "PhysicalResourceId", "arn:root", "ResourceStatus", status, "ResourceStatusReason", reason))
	}
	events, status := event("UPDATE_IN_PROGRESS", "User Initiated"), "UPDATE_COMPLETE"
	d := driverFor(t, func(action string, _ *http.Request) string {
		if action != "DescribeStacks" {
			return tags("StackEvents", events)
		}
		answer := tags("Stacks", tags("member", tags("StackId", "arn:root", "StackStatus", status)))
		if status == "UPDATE_COMPLETE" {
			status = "UPDATE_ROLLBACK_COMPLETE"
			events = event(status, "") + event("UPDATE_ROLLBACK_IN_PROGRESS", "No export named vpc found") + events
		}
		return answer
	})
	_, err := d.execute(t.Context(), stack{types.Stack{StackStatus: types.StackStatusUpdateComplete}, "arn:root", owned}, work{ChangeSet: "arn:set"})
	if want := "No export named vpc found\nThe stack is UPDATE_ROLLBACK_COMPLETE. CloudFormation has put it back as it was"; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestTheDeletionOfNestedChangeSetsIsAwaited(t *testing.T) {
	var calls []string
	d := driverFor(t, func(action string, _ *http.Request) string {
		calls = append(calls, action)
		return []string{
			tags("Status", "CREATE_COMPLETE", "IncludeNestedStacks", "true"), "", tags("Status", "DELETE_IN_PROGRESS"), "error It does not exist",
		}[len(calls)-1]
	})
	err := d.deleteChangeSet(t.Context(), "arn:set")
	if got := strings.Join(calls, " "); err != nil || got != "DescribeChangeSet DeleteChangeSet DescribeChangeSet DescribeChangeSet" {
		t.Errorf("%v, after %s", err, got)
	}
}

func TestASensitiveInputWithoutNoEcho(t *testing.T) {
	d := driverFor(t, nil)
	d.template.Parameters = []cloudformation.Parameter{{Name: "Pin"}}
	d.Spec.Inputs = map[string]grain.Value{"Pin": {JSON: json.RawMessage(`"123"`), Sensitive: true}}
	if err := errors.Join(d.template.bind(d.Spec.Inputs), d.checkNames()); err != nil {
		t.Fatal(err)
	}
	adopted := stack{Stack: types.Stack{Parameters: []types.Parameter{{ParameterKey: new("Pin"), ParameterValue: new("their-password")}}}}
	if diff := cmp.Diff([]string{"Pin: ***"}, d.template.describeValues(adopted)); diff != "" {
		t.Error(diff)
	}
	var result grain.Result
	if d.Close(&result); len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "Pin is sensitive, but whoever may describe the stack") {
		t.Errorf("got %q", result.Warnings)
	}
}

func TestAnUpdateWarnsOfItsSnapshots(t *testing.T) {
	d := driverFor(t, func(action string, _ *http.Request) string {
		return map[string]string{
			"CreateChangeSet": tags("Id", "arn:set", "StackId", "arn:root"),
			"DescribeChangeSet": tags("Status", "CREATE_COMPLETE", "Changes",
				change("Remove", "Disk", "AWS::EC2::Volume", "PolicyAction", "Snapshot", "PhysicalResourceId", "vol-1")),
			"DescribeStacks": tags("Stacks", tags("member", tags("StackId", "arn:root", "StackStatus", "UPDATE_COMPLETE"))),
		}[action]
	})
	s := stack{id: "arn:root", relation: owned}
	plan, planErr := d.planChangeSet(t.Context(), s)
	todo, sealErr := kind.Unseal[work](plan)
	_, err := d.execute(t.Context(), s, todo)
	want := []string{"CloudFormation keeps a snapshot of Disk (AWS::EC2::Volume), vol-1, if the update has removed or replaced that"}
	if err := errors.Join(planErr, sealErr, err); err != nil || !slices.Equal(d.LeftBehind, want) {
		t.Errorf("%v: %q", err, d.LeftBehind)
	}
}

func TestATeardownLooksIntoNestedStacks(t *testing.T) {
	resource := func(name, resourceType, id string) string {
		return tags("member", tags("LogicalResourceId", name, "ResourceType", resourceType, "PhysicalResourceId", id))
	}
	d := driverFor(t, func(action string, r *http.Request) string {
		return map[string]string{
			"ListStackResources arn:root": tags("StackResourceSummaries",
				resource("Inner", cloudformation.StackType, "arn:inner")+resource("Closed", cloudformation.StackType, "arn:closed")),
			"ListStackResources arn:inner":  tags("StackResourceSummaries", resource("Data", "AWS::RDS::DBCluster", "orders")),
			"ListStackResources arn:closed": "error Access denied",
			"GetTemplate arn:inner":         tags("TemplateBody", "Resources: {Data: {Type: 'AWS::RDS::DBCluster'}}"),
		}[action+" "+r.FormValue("StackName")]
	})
	d.Action = grain.Destroy
	plan, err := d.planRemoval(t.Context(), stack{id: "arn:root", relation: owned})
	want := []string{"CloudFormation keeps a snapshot of Inner/Data (AWS::RDS::DBCluster), orders"}
	if err != nil || len(plan.Changes) != 4 || !slices.Equal(d.LeftBehind, want) {
		t.Errorf("%v: %v, %q", err, plan.Changes, d.LeftBehind)
	}
}
