package engine_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/gittest"
)

func TestAFileInLFSStopsOnlyTheGrainsThatHoldIt(t *testing.T) {
	s, repo := newServer(t), gittest.New(t)
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 5\n"
	commit := repo.Commit(map[string]string{"module/main.tf": "", "lambda/main.tf": "", "lambda/code.zip": pointer})
	var packed bytes.Buffer
	var err error
	s.snapshot, err = gittest.Pack(t.Context(), gittest.NewMirror(t), gitmirror.Remote{URL: repo.Dir}, commit, &packed)
	check(t, err)
	check(t, s.Sources.AddSnapshot(t.Context(), alice, s.snapshot, &packed))

	const reason = "lambda/code.zip is in Git LFS"
	s.refuses(blueprintOf("", declare("app", "terraform", "", "source: {path: lambda}")), fault.ErrInvalid, reason)
	launched, err := s.Envs.Launch(t.Context(), alice, s.request(single))
	check(t, err)
	if len(launched.Warnings) != 1 || !strings.Contains(launched.Warnings[0], reason) {
		t.Errorf("got the warnings %q", launched.Warnings)
	}
}
