// Package backend gives a module managed state, and tells which state an initialised module uses.
//
// Only Terraform's own record of init is trusted for that: includes, generated files, overrides and
// -backend-config arguments can each put the state elsewhere without a word.
package backend

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/process"
)

const (
	overrideSuffix = "_torq_override.tf"

	stateFile        = "terraform.tfstate"
	workspacesDir    = "terraform.tfstate.d"
	defaultWorkspace = "default"
)

// Managed is the configuration of a managed state. The path stays unset, and so relative, because a saved plan records it.
const Managed = "terraform {\n  backend \"local\" {}\n}\n"

// Override makes the module in dir use the backend in configuration. files are its configuration files.
func Override(dir string, files []string, configuration string) error {
	// The last override file wins, so ours must sort after all others.
	name := "zzz" + overrideSuffix
	for _, file := range files {
		if file > name && !strings.HasSuffix(file, overrideSuffix) {
			name = file + overrideSuffix
		}
	}
	return os.WriteFile(filepath.Join(dir, name), []byte(configuration), 0o600)
}

// RemoveStray deletes state files that came with the module. Terraform would take them for the
// grain's own, or copy them to its backend.
func RemoveStray(dir string) error {
	return errors.Join(os.RemoveAll(filepath.Join(dir, stateFile)), os.RemoveAll(filepath.Join(dir, workspacesDir)),
		os.RemoveAll(ErroredFile(dir)))
}

// ManagedFile is where Terraform keeps a managed state.
func ManagedFile(dir string, managed grain.Backend) string {
	if managed.Workspace == defaultWorkspace {
		return filepath.Join(dir, stateFile)
	}
	return filepath.Join(dir, workspacesDir, managed.Workspace, stateFile)
}

// Select chooses the workspace of dir, without asking whether its backend has it.
func Select(dir, workspace string) error {
	data := filepath.Join(dir, ".terraform")
	return errors.Join(os.MkdirAll(data, 0o700), os.WriteFile(filepath.Join(data, "environment"), []byte(workspace), 0o600))
}

// SelectManaged creates and chooses a workspace of a managed state.
func SelectManaged(dir, workspace string) error {
	return errors.Join(os.MkdirAll(filepath.Join(dir, workspacesDir, workspace), 0o700), Select(dir, workspace))
}

// Forget undoes init's choice of a backend.
func Forget(dir string) error { return os.Remove(filepath.Join(dir, ".terraform", stateFile)) }

// ErroredFile is where Terraform leaves a state that its backend would not take.
func ErroredFile(dir string) string { return filepath.Join(dir, "errored.tfstate") }

// Identify says which state Terraform would use in dir, given these variables.
func Identify(dir string, environ process.Environ) (grain.Backend, error) {
	var record struct {
		Backend struct {
			Type   string   `json:"type"`
			Config settings `json:"config"`
		} `json:"backend"`
	}
	text, err := os.ReadFile(filepath.Join(dir, ".terraform", stateFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return grain.Backend{}, err
	}
	if err != nil || json.Unmarshal(text, &record) != nil || record.Backend.Type == "" {
		return grain.Backend{}, errors.New("init set up no backend, so the state would be lost; remove any -backend=false or disable_init")
	}
	selected, _ := os.ReadFile(filepath.Join(dir, ".terraform", "environment"))
	found := grain.Backend{
		Type:      record.Backend.Type,
		Workspace: cmp.Or(environ["TF_WORKSPACE"], strings.TrimSpace(string(selected)), defaultWorkspace),
	}
	config := record.Backend.Config
	if found.Type != "local" {
		found.Address = address(found, lookup{config, environ})
		return found, nil
	}
	if path := cmp.Or(config.text("path"), config.text("workspace_dir")); path != "" {
		return found, fmt.Errorf("the state would go to %s, which torq does not keep; remove what sets that path after torq's override", path)
	}
	if !filepath.IsLocal(found.Workspace) || slices.Contains([]byte(found.Workspace), '/') {
		return found, fmt.Errorf("%q cannot be a workspace's name", found.Workspace)
	}
	found.Type = grain.ManagedBackend
	return found, nil
}
