package home

import (
	"encoding/json"
	"os"

	"github.com/google/renameio/v2"
)

// SetPrivateFiles records the server's secret files outside the folder, for the agents that share it to hide from their runs.
func (h Home) SetPrivateFiles(files []string) error {
	text, err := json.Marshal(files)
	if err != nil {
		return err
	}
	return renameio.WriteFile(h.path("private.json"), text, 0o600, renameio.WithTempDir(string(h)))
}

// PrivateFiles returns what SetPrivateFiles recorded.
func (h Home) PrivateFiles() (files []string) {
	text, _ := os.ReadFile(h.path("private.json"))
	_ = json.Unmarshal(text, &files)
	return files
}

// SetShared records whether the folder may hold other people's blueprints. A server must then confine its runs, unless
// told not to.
func (h Home) SetShared(shared bool) error {
	if !shared {
		return os.RemoveAll(h.path("shared"))
	}
	return os.WriteFile(h.path("shared"), nil, 0o600)
}

// IsShared returns what was last recorded.
func (h Home) IsShared() bool {
	_, err := os.Stat(h.path("shared"))
	return err == nil
}
