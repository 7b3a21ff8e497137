package driver

import (
	"fmt"
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
	"github.com/torq-env/torq/grain/kinds/kubernetes/session"
	"github.com/torq-env/torq/grain/workspace"
)

func TestWhatAGrainOwns(t *testing.T) {
	d := New(&workspace.Workspace{Run: grain.Run{Instance: "ours"}}).(*driver)
	ref := manifest.Ref{APIVersion: "v1", Kind: "ConfigMap", Name: "a"}
	known, intended := session.Record{Ref: ref, UID: "1"}, session.Record{Ref: ref}
	for _, c := range []struct {
		about     string
		record    session.Record
		uid, mark string
		want      bool
	}{
		{"the recorded one", known, "1", "ours", true},
		{"the recorded one, without its mark", known, "1", "", true},
		{"one that another grain has adopted", known, "1", "theirs", false},
		{"a copy, made again with the mark", known, "2", "ours", false},
		{"one whose run was killed before it knew the UID", intended, "1", "ours", true},
		{"one that somebody else made first", intended, "1", "", false},
		{"one that another grain made first", intended, "1", "theirs", false},
		{"a copy under a name that was never recorded", session.Record{}, "1", "ours", false},
	} {
		live := session.Annotate(fmt.Appendf(nil, `{"metadata":{"uid":%q}}`, c.uid), session.OwnerMark, c.mark)
		if d.owns(c.record, live) != c.want {
			t.Errorf("%s is taken to be the grain's: %t", c.about, !c.want)
		}
	}
}
