package agent

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// A run can write to its folder, and so to the record that the next agent goes by.
func TestNothingInARunsFolderLeadsTheAgentOutOfIt(t *testing.T) {
	const state = `{"version": 4, "serial": 1, "lineage": "hidden"}`
	outside, dir := t.TempDir(), t.TempDir()
	hidden, log := filepath.Join(outside, "hidden.tfstate"), filepath.Join(outside, journalFile)
	own, link, pipe := filepath.Join(dir, "own"), filepath.Join(dir, "link"), filepath.Join(dir, "pipe")
	if err := errors.Join(
		os.WriteFile(hidden, []byte(state), 0o600), os.WriteFile(own, []byte(state), 0o600), os.WriteFile(log, []byte(`{"text": "another's"}`), 0o600),
		os.Symlink(hidden, link), os.Symlink(log, filepath.Join(dir, journalFile)), syscall.Mkfifo(pipe, 0o600),
	); err != nil {
		t.Fatal(err)
	}
	j := &job{
		agent:  &Agent{Rescued: filepath.Join(outside, "rescued"), Log: slog.New(slog.DiscardHandler)},
		folder: &folder{dir: dir, record: record{Name: "../escaped", StateFiles: []string{hidden, link, pipe}}},
	}
	if data, _, err := j.newestState(shippedState{}); data != nil || err != nil {
		t.Errorf("the state is %q, %v", data, err)
	}
	if chunks := readJournal(dir); len(chunks) > 0 || len(readJournal(outside)) != 1 {
		t.Errorf("the log is %v", chunks)
	}
	if j.folder.write(link, nil) == nil {
		t.Error("it wrote through a link")
	}
	j.folder.StateFiles = []string{own}
	err := j.rescueState()
	if _, missing := os.Stat(filepath.Join(outside, "rescued", "_escaped.tfstate")); err != nil || missing != nil {
		t.Error(err, missing)
	}
}
