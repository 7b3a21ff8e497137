package catalog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/store"
)

func TestOnlyAChangedBlueprintIsParsedAgain(t *testing.T) {
	var o summaryCache
	file := func(path, text string) store.BlueprintFile {
		return store.BlueprintFile{Path: path, Text: []byte(text)}
	}
	first := o.of(file("a.yaml", "description: one"))
	if o.of(file("a.yaml", "description: one")).Blueprint != first.Blueprint {
		t.Error("the same file was parsed again")
	}
	if got := o.of(file("a.yaml", "description: two")).Description; got != "two" {
		t.Errorf("a changed file is described as %q", got)
	}
	if got := o.of(file("b.yaml", "description: one")).Diagnostics.String(); !strings.Contains(got, "b.yaml") {
		t.Errorf("a copy has the diagnostics %q", got)
	}
}

func TestOutlinesAreBounded(t *testing.T) {
	var o summaryCache
	for i := range 20 {
		o.keep(sources.BlueprintKey{Name: fmt.Sprint(i / 2)}, summary{size: maxSummaries / 4})
	}
	if len(o.kept) != 4 || o.size != maxSummaries {
		t.Errorf("%d are kept, with a size of %d", len(o.kept), o.size)
	}
}
