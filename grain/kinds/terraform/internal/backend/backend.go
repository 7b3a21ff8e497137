// Package backend gives a module managed state, and tells which state an initialised module uses.
//
// It trusts only the record that init writes, .terraform/terraform.tfstate, since includes, generated files, overrides
// and -backend-config arguments can each move the state silently.
package backend

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/internal/worktree"
)

const (
	overrideSuffix = "_torq_override.tf"

	stateFile        = "terraform.tfstate"
	workspacesDir    = "terraform.tfstate.d"
	defaultWorkspace = "default"
)

// Managed is the backend of a managed state. The module can read this file, so the paths go in ManagedOptions instead.
const Managed = "terraform {\n  backend \"local\" {}\n}\n"

// Override makes the module in dir use the backend in configuration. files are its configuration files.
func Override(dir string, files []string, configuration string) error {
	// The last override file wins, so ours must sort after all others.
	name := "zzz" + overrideSuffix
	for _, file := range files {
		if file > name && !strings.Contains(file, overrideSuffix) {
			name = file + overrideSuffix
		}
	}
	return worktree.Replace(filepath.Join(dir, name), []byte(configuration), 0o644)
}

// RemoveStray deletes state files that came with the module. Terraform would take them for the
// grain's own, or copy them to its backend.
func RemoveStray(dir string) error {
	return errors.Join(os.RemoveAll(filepath.Join(dir, stateFile)), os.RemoveAll(filepath.Join(dir, workspacesDir)),
		os.RemoveAll(ErroredFile(dir)))
}

// ManagedFile is where Terraform keeps a workspace of the managed state in the folder states.
func ManagedFile(states, workspace string) string {
	if workspace == defaultWorkspace {
		return filepath.Join(states, stateFile)
	}
	return filepath.Join(states, workspacesDir, workspace, stateFile)
}

// ManagedOptions returns the options of init that keep the managed state of dir in the folder states. The paths are
// relative, since a saved plan records them and may be applied in another run's folder.
func ManagedOptions(dir, states string) []string {
	if states == dir {
		return nil
	}
	relative, _ := filepath.Rel(dir, states)
	return []string{
		"-backend-config=path=" + filepath.Join(relative, stateFile), "-backend-config=workspace_dir=" + filepath.Join(relative, workspacesDir),
	}
}

// Workspace is the one that Terraform would use in dir, given these variables.
func Workspace(dir string, environ process.Environ) string {
	selected, _ := os.ReadFile(filepath.Join(dir, ".terraform", "environment"))
	return cmp.Or(environ["TF_WORKSPACE"], strings.TrimSpace(string(selected)), defaultWorkspace)
}

// CheckWorkspace refuses a name that would put a managed state outside its folder.
func CheckWorkspace(name string) error {
	if !filepath.IsLocal(name) || strings.Contains(name, "/") {
		return fmt.Errorf("%q cannot be a workspace's name", name)
	}
	return nil
}

// Select chooses the workspace of dir, without asking whether its backend has it.
func Select(dir, workspace string) error {
	data := filepath.Join(dir, ".terraform")
	if err := os.MkdirAll(data, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(data, "environment"), []byte(workspace), 0o600)
}

// Forget undoes init's choice of a backend, if it made one.
func Forget(dir string) error { return os.RemoveAll(filepath.Join(dir, ".terraform", stateFile)) }

// ErroredFile is where Terraform saves a state that it could not write to its backend.
func ErroredFile(dir string) string { return filepath.Join(dir, "errored.tfstate") }

// Identify returns the state that Terraform would use in dir. A managed one must be in the folder states.
func Identify(dir, states string, environ process.Environ) (grain.Backend, error) {
	claim, err := Claim(dir, states, environ)
	return claim.Backend, err
}

// Claim returns a claim, with only its addresses set, on the state that Identify finds.
func Claim(dir, states string, environ process.Environ) (grain.StateClaim, error) {
	var record struct {
		Backend struct {
			Type   string   `json:"type"`
			Config settings `json:"config"`
		} `json:"backend"`
	}
	text, err := os.ReadFile(filepath.Join(dir, ".terraform", stateFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return grain.StateClaim{}, err
	}
	if err != nil || json.Unmarshal(text, &record) != nil || record.Backend.Type == "" {
		return grain.StateClaim{}, errors.New("init set up no backend, so the state would be lost; remove any -backend=false or disable_init")
	}
	found := grain.Backend{Type: record.Backend.Type, Workspace: Workspace(dir, environ)}
	config := record.Backend.Config
	if found.Type != "local" {
		l := lookup{config, environ, dir}
		found.Address = address(found, l)
		claim := grain.StateClaim{Backend: found}
		if base := baseAddress(found, l); base != found.Address {
			claim.FormerAddress = base
		}
		return claim, nil
	}
	for setting, name := range map[string]string{"path": stateFile, "workspace_dir": workspacesDir} {
		if path := cmp.Or(config.text(setting), name); filepath.Join(dir, path) != filepath.Join(states, name) {
			return grain.StateClaim{}, fmt.Errorf("the state would go to %s, which torq does not keep; remove what sets the backend up again after torq", path)
		}
	}
	found.Type = grain.ManagedBackend
	return grain.StateClaim{Backend: found}, CheckWorkspace(found.Workspace)
}
