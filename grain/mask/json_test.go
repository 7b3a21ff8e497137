package mask_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/mask"
)

func TestAddJSON(t *testing.T) {
	tests := []struct{ value, text, want string }{
		{`"hun\u0074er2"`, "hunter2", "***"},
		{` 123456789012345678 `, "pin 123456789012345678", "pin ***"},
		{`{"user" : "admin", "port": 5432, "keys": [{"k": "deep\""}]}`, `user admin port 5432 deep"`, "user *** port 5432 ***"},
		{`"{\"key\": \"hunter2\", \"more\": \"[\\\"deeper\\\"]\"}"`, `key = "hunter2" deeper`, `key = "***" ***`},
		{`[5432]`, "5432", "5432"},
		{`true`, "true", "true"},
		{`null`, "null", "null"},
		{`not json`, "it is not json", "it is ***"},
	}
	for _, tt := range tests {
		var s mask.Set
		s.AddJSON(json.RawMessage(tt.value))
		if got := s.Hide(tt.text); got != tt.want {
			t.Errorf("after AddJSON(%s): got %q, want %q", tt.value, got, tt.want)
		}
	}
}

func TestContainsAndHideJSON(t *testing.T) {
	s := setOf("hunter2", "987654", "true", `a","b`)
	tests := []struct{ value, want string }{
		{`{"z": 123456789012345678901, "a": [1.10, -1e400, true, null, "<\u00e9>"]}`, ""},
		{`["a","b"]`, ""},
		{`"say \"hun\u0074er2\" <now>"`, `"say \"***\" <now>"`},
		{`{"hunter2": {"n": 1.10}}`, `{"***": {"n": 1.10}}`},
		{`[987654, 19876540, 98765]`, `["***", "***", 98765]`},
		{`["\\", "{\"inner\":\"a\\\",\\\"b\"}"]`, `["\\", "{\"inner\":\"***\"}"]`},
	}
	for _, tt := range tests {
		secret := tt.want != ""
		if got := s.Contains(json.RawMessage(tt.value)); got != secret {
			t.Errorf("Contains(%s) = %v", tt.value, got)
		}
		if !secret {
			tt.want = tt.value
		}
		got, err := s.HideJSON(json.RawMessage(tt.value))
		if err != nil || string(got) != tt.want {
			t.Errorf("HideJSON(%s) = %s, %v; want %s", tt.value, got, err, tt.want)
		}
	}
}

func TestBrokenJSON(t *testing.T) {
	s, broken := setOf("hunter2"), json.RawMessage(`{"a": "hunter2`)
	if !s.Contains(broken) {
		t.Error("Contains missed the secret")
	}
	if got, err := s.HideJSON(broken); err == nil || got != nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("HideJSON = %q, %v", got, err)
	}
}
