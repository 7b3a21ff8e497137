package plan

import (
	"fmt"
	"testing"
)

func TestOutline(t *testing.T) {
	got := fmt.Sprintf("%q", Outline(`  # a.new["x y"] will be created
  + resource "a" "new" {
      # (2 unchanged attributes hidden)
  # data.a.late will be read during apply
  # a.bad is tainted, so must be replaced
  # module.m.a.same will be updated in-place
  # a.old will be destroyed
  # (because a.old is not in configuration)
`))
	if want := `[{"create" "a.new[\"x y\"]"} {"replace" "a.bad"} {"update" "module.m.a.same"} {"destroy" "a.old"}]`; got != want {
		t.Errorf("got %s", got)
	}
}
