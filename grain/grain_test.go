package grain

import (
	"errors"
	"reflect"
	"strings"
	"testing"
)

const stateFile = `{"version": 4, "serial": 7, "lineage": "abc",
 "outputs": {"id": {"value": 123456789012345678901, "type": "number", "sensitive": true}},
 "resources": [
  {"mode": "managed", "type": "t", "name": "z", "instances": [{}, {"deposed": "00000001"}]},
  {"mode": "data", "type": "t", "name": "read", "instances": [{}]},
  {"mode": "managed", "type": "t", "name": "none", "instances": []},
  {"module": "module.m[0]", "mode": "managed", "type": "t", "name": "a", "instances": [{"index_key": "x"}, {"index_key": 0}]}]}`

func TestReadStateListsManagedInstances(t *testing.T) {
	want := State{
		Lineage: "abc", Serial: 7, Resources: []string{`module.m[0].t.a["x"]`, `module.m[0].t.a[0]`, "t.z"},
		Instances: []Resource{
			{Address: "t.z", Type: "t"}, {Address: "t.z", Type: "t"}, {Address: `module.m[0].t.a["x"]`, Type: "t"}, {Address: "module.m[0].t.a[0]", Type: "t"},
		},
		Types:   []string{"t", "t", "t", "t"},
		Outputs: map[string]Output{"id": {Value: []byte("123456789012345678901"), Type: []byte(`"number"`), Sensitive: true}},
	}
	if got, err := ReadState([]byte(stateFile)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and the error %v", got, err)
	}
	if got, err := ReadState([]byte(`{"serial": 0, "lineage": "abc", "encryption_version": "v0"}`)); err != nil || !got.Encrypted {
		t.Errorf("an encrypted state gave %+v and the error %v", got, err)
	}
}

func TestNoPartOfAStateIsAState(t *testing.T) {
	files := []string{"{}", "null", "[]", stateFile + stateFile}
	for length := range len(stateFile) {
		files = append(files, stateFile[:length])
	}
	for _, file := range files {
		if _, err := ReadState([]byte(file)); !errors.Is(err, errTornState) {
			t.Fatalf("%q gave the error %v", file, err)
		}
	}
}

func TestOnlyReservedVariablesAreRefused(t *testing.T) {
	for _, name := range append(strings.Fields(`TF_DATA_DIR TF_WORKSPACE TF_CLI_ARGS TF_CLI_ARGS_apply TG_TF_PATH
		TERRAGRUNT_TFPATH TG_SOURCE TERRAGRUNT_SOURCE_MAP TERRAGRUNT_DOWNLOAD TG_DOWNLOAD_DIR TG_NO_AUTO_INIT
		TG_DEPENDENCY_FETCH_OUTPUT_FROM_STATE TORQ_TOKEN TORQ_SECRET_KEY TORQ_DATABASE_URL A=B`), "", "A\x00") {
		if CheckVariable(name) == nil {
			t.Errorf("%q is allowed", name)
		}
	}
	for _, name := range strings.Fields("PATH AWS_PROFILE TF_LOG TF_VAR_size TF_CLI_CONFIG_FILE TG_LOG_LEVEL MY_TF_WORKSPACE") {
		if err := CheckVariable(name); err != nil {
			t.Error(err)
		}
	}
}

func TestAValuesTextIsItsStringOrItsJSON(t *testing.T) {
	for value, want := range map[string]string{`"a\n\"b\""`: "a\n\"b\"", `1.10`: "1.10", `null`: "null", `["a"]`: `["a"]`} {
		if got := (Value{JSON: []byte(value)}).Text(); got != want {
			t.Errorf("%s gave %q", value, got)
		}
	}
}
