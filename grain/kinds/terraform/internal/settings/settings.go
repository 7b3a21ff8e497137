// Package settings reads a grain's tfvars-files, backend, backend-config, command-options and target-resource. It turns
// them into Terraform's flags, and into files in the run's folder, and masks the secrets in them.
package settings

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/backend"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/textfile"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/workspace"
)

// Settings are those of one run. Read fills them in.
type Settings struct {
	*workspace.Workspace
	Variables     map[string]json.RawMessage
	BackendConfig standin.Flags
	Generated     backend.Generated
}

// credentialSetting matches the settings of backends and providers that hold a credential, and not the name or path of one.
var credentialSetting = regexp.MustCompile(`(password|secret|token|credentials|conn_str|http_auth|_key|_key_pem)$`)

// Read must be called before any tool runs, so that the secrets in the files are masked from the start.
func (s *Settings) Read(ctx context.Context) error {
	s.Variables = map[string]json.RawMessage{}
	for i, file := range s.Spec.VarFiles {
		_, values, err := s.readSettingsFile(ctx, file)
		if err != nil {
			return fmt.Errorf("tfvars-files, item %d: %w", i+1, err)
		}
		if file.Content.Sensitive {
			s.maskDerived(values)
		}
		maps.Copy(s.Variables, values)
	}
	for _, override := range terraform.ProviderOverrides(s.Spec) {
		attributes := map[string]json.RawMessage{}
		for name, value := range override.Attributes {
			attributes[name] = value.JSON
		}
		s.maskCredentials(attributes)
	}
	if err := s.generateBackend(); err != nil {
		return err
	}
	for i, file := range s.Spec.BackendConfig {
		text, values, err := s.readSettingsFile(ctx, file)
		if err != nil {
			return fmt.Errorf("backend-config, item %d: %w", i+1, err)
		}
		s.maskCredentials(values)
		// On the command line, other processes could read the values.
		name := filepath.Join(s.Dir, fmt.Sprintf("backend-%d.tfbackend", i+1))
		if tfconfig.IsJSON(text) {
			name += ".json"
		}
		if err := os.WriteFile(name, text, 0o600); err != nil {
			return err
		}
		s.BackendConfig = append(s.BackendConfig, standin.ParseFlags("-backend-config="+name)...)
	}
	return nil
}

// generateBackend keeps the values of the grain's `backend` out of the module's folder.
func (s *Settings) generateBackend() error {
	if s.Spec.Backend.Type == "" || s.Spec.State == grain.StateManaged {
		return nil
	}
	s.Generated = backend.Generate(s.Spec.Backend, s.stateName(), s.Environ)
	if s.Generated.Settings == nil {
		return s.SetVariables(s.Generated.Environ)
	}
	name := filepath.Join(s.Dir, "backend.tfbackend")
	s.BackendConfig = standin.ParseFlags("-backend-config=" + name)
	return os.WriteFile(name, s.Generated.Settings, 0o600)
}

func (s *Settings) readSettingsFile(ctx context.Context, file grain.SettingsFile) (text []byte, values map[string]json.RawMessage, err error) {
	text = []byte(file.Content.Text())
	if !file.Inline() {
		found, err := s.Locate(ctx, file.Source)
		if err != nil {
			return nil, nil, err
		}
		if text, err = os.ReadFile(found); err != nil {
			return nil, nil, fmt.Errorf("%s is not a file that can be read", file.Source.Path)
		}
	}
	text = textfile.Decode(text)
	if values, err = tfconfig.ReadSettings(text); err != nil && !file.Inline() {
		err = fmt.Errorf("%s: %w", file.Source.Path, err)
	}
	return text, values, err
}

// maskDerived masks the values of a file that was rendered from a secret. If none contains a known secret, the template
// transformed it, so all are masked.
func (s *Settings) maskDerived(values map[string]json.RawMessage) {
	secret := slices.Collect(maps.Values(values))
	if slices.ContainsFunc(secret, s.Mask.Contains) {
		secret = slices.DeleteFunc(secret, func(value json.RawMessage) bool { return !s.Mask.Contains(value) })
	}
	for _, value := range secret {
		s.Mask.AddJSON(value)
	}
}

func (s *Settings) maskCredentials(values map[string]json.RawMessage) {
	for name, value := range values {
		var inner map[string]json.RawMessage
		if json.Unmarshal(value, &inner) == nil {
			s.maskCredentials(inner)
		} else if credentialSetting.MatchString(name) {
			s.Mask.AddJSON(value)
		}
		s.Mask.Add(grain.URLPassword(grain.Value{JSON: value}.Text()))
	}
}

func (s *Settings) Options(command string) standin.Flags {
	var words []string
	for _, word := range s.Spec.Options[command] {
		words = append(words, word.Text())
	}
	return standin.ParseFlags(words...)
}

// PlanOptions are the grain's own flags for a plan. One that destroys needs the same variables, and
// in an adopted state the same targets.
func (s *Settings) PlanOptions(destroys bool) standin.Flags {
	flags := s.Options("plan")
	if destroys {
		flags = append(flags.Only("var", "var-file", "target", "target-file", "exclude", "exclude-file"), s.Options("destroy")...)
	}
	for _, target := range s.Spec.Targets {
		flags = append(flags, standin.ParseFlags("-target="+target)...)
	}
	return flags
}

func (s *Settings) ApplyOptions() standin.Flags {
	if s.Action == grain.Destroy {
		return s.Options("destroy")
	}
	return s.Options("apply")
}

// OwnsTargetsAlone is true if teardown is meant to leave the rest of the state standing.
func (s *Settings) OwnsTargetsAlone() bool {
	return s.Spec.State == grain.StateAdopt && len(s.PlanOptions(true).Only("target", "target-file", "exclude", "exclude-file")) > 0
}

// stateName is the state's key in a generated backend. With a provisioner-id, every environment gets the same.
func (s *Settings) stateName() string {
	if s.Spec.ProvisionerID != "" {
		return path.Join(s.Spec.Backend.Space+"_"+s.Spec.ProvisionerID, s.Spec.Unit)
	}
	return path.Clean(s.EnvID + "_" + s.Grain)
}
