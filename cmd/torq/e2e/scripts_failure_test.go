package e2e

import (
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestAFailedScriptEndsThoughItsAgentHoldsARun(t *testing.T) {
	t.Parallel()
	params := scriptParams(t, "testdata/failing", map[string]scriptCommand{})
	script := &failingT{T: t}
	var ended atomic.Bool
	go func() {
		defer ended.Store(true)
		testscript.RunT(script, params)
	}()
	if !eventually(ended.Load) {
		t.Fatal("the script has not ended")
	}
	if !script.failed || !strings.Contains(script.log.String(), "the-planned-failure does not exist") {
		t.Errorf("the script did not fail at its last line:\n%s", &script.log)
	}
}

// failingT runs a script whose failure is not the test's.
type failingT struct {
	*testing.T
	failed bool
	log    strings.Builder
}

func (f *failingT) Parallel()                            {}
func (f *failingT) Verbose() bool                        { return false }
func (f *failingT) Log(args ...any)                      { fmt.Fprintln(&f.log, args...) }
func (f *failingT) Run(_ string, run func(testscript.T)) { run(f) }

func (f *failingT) FailNow() {
	f.failed = true
	runtime.Goexit()
}
