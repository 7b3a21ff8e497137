package mask

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSetsShareOnlyTheSecretsThatBothHave(t *testing.T) {
	long := strings.Repeat("long secret ", longEntry)
	var one, other Set
	one.Add(long, "of the one")
	other.Add("of the other", long)
	const text = "of the one, of the other"
	if got := one.Hide(text) + "; " + other.Hide(text); got != "***, of the other; of the one, ***" {
		t.Errorf("got %q", got)
	}
	if one.Hide(long) != Hidden+" " || !slices.Contains(other.matcher().tables, one.matcher().tables[1]) {
		t.Error("the long secret is not hidden, or its table not shared")
	}
}

func TestASpellingIsNotSharedWithASetThatLacksIt(t *testing.T) {
	value := json.RawMessage(`"` + strings.Repeat("x", longEntry) + `"`)
	var plain, spelled Set
	plain.AddJSON(value)
	spelled.AddSpelled(value, &Spelling{Of: func(json.RawMessage) []string { return []string{"spelled"} }})
	if got := plain.Hide("spelled") + " " + spelled.Hide("spelled"); got != "spelled ***" {
		t.Errorf("got %q", got)
	}
}

func TestSecretsAddedBetweenSearchesAllStayHidden(t *testing.T) {
	var s Set
	var secrets []string
	for i := range 3 * maxTables {
		secrets = append(secrets, fmt.Sprintf("<secret-%02d>", i))
		s.Add(secrets[i])
		all := strings.Join(secrets, "")
		if got := s.Hide(all); got != Hidden {
			t.Fatalf("got %q", got)
		} else if got := s.Within(json.RawMessage(`"` + all + `"`)); !slices.Equal(got, secrets) {
			t.Fatalf("Within gave %q", got)
		}
	}
}

func TestAKnownSecretBuildsNothing(t *testing.T) {
	var s Set
	s.Add("a secret")
	before := s.matcher()
	if s.Add("a secret"); s.matcher() != before {
		t.Error("the matcher was built again")
	}
}
