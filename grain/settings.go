package grain

import (
	"maps"
	"regexp"
	"slices"
)

// SettingsFile is a file of Terraform's settings, in HCL or JSON: one in a snapshot, or else Content.
type SettingsFile struct {
	Source  Source `json:"source,omitzero"`
	Content Value  `json:"content,omitzero"`
}

// Inline is true if the blueprint itself holds the text.
func (s SettingsFile) Inline() bool { return s.Content.JSON != nil }

// RemoteBackend is a backend to generate, with a state of its own for each environment, grain and unit.
type RemoteBackend struct {
	Type string `json:"type"`
	// Keys are the block's other settings, by their names in the blueprint.
	Keys  map[string]string `json:"keys,omitempty"`
	Token Value             `json:"token,omitzero"`
	// Space keeps apart the named states of spaces that share a bucket.
	Space string `json:"space,omitempty"`
}

// StateChange names the first key by which next would use another state than s, or returns "". It compares only the
// specs, so a run still checks which state init chose.
func (s Spec) StateChange(next Spec) string {
	switch {
	case s.Backend.Type != next.Backend.Type || !maps.Equal(s.Backend.Keys, next.Backend.Keys):
		return "backend"
	case movesState(s.BackendConfig, next.BackendConfig):
		return "backend-config"
	case s.NamedWorkspace() != next.NamedWorkspace():
		return "workspace"
	case s.State != next.State:
		return "state"
	case s.AllUnits != next.AllUnits:
		return "modules"
	case s.ProvisionerID != next.ProvisionerID:
		return "provisioner-id"
	}
	return ""
}

// NamedWorkspace is the grain's `workspace`, or "" if that is unset or the default one.
func (s Spec) NamedWorkspace() string {
	if s.Workspace == "default" {
		return ""
	}
	return s.Workspace
}

var (
	// placeSetting finds the settings that say where a state is, and not how to get at it.
	placeSetting = regexp.MustCompile(`(?m)(?:^|[{,])\s*"?(address|bucket|container_name|endpoint|hostname|key|name|namespace|organization|` +
		`path|prefix|s3|schema_name|secret_suffix|storage_account_name|workspace_key_prefix)"?\s*[=:]\s*"([^"]*)"`)
	// addressSecret finds the login and the query of a URL.
	addressSecret = regexp.MustCompile(`//[^/]*@|//|\?.*`)
)

func movesState(before, after []SettingsFile) bool {
	if slices.ContainsFunc(slices.Concat(before, after), func(s SettingsFile) bool { return !s.Inline() }) {
		return false
	}
	return !maps.Equal(places(before), places(after))
}

func places(files []SettingsFile) map[string]string {
	found := map[string]string{}
	for _, file := range files {
		for _, match := range placeSetting.FindAllStringSubmatch(file.Content.Text(), -1) {
			found[match[1]] = addressSecret.ReplaceAllString(match[2], "")
		}
	}
	return found
}
