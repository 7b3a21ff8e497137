package runner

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
	"github.com/torq-env/torq/grain/runner/internal/backend"
	"github.com/torq-env/torq/grain/runner/internal/standin"
	"github.com/torq-env/torq/grain/textfile"
	"github.com/torq-env/torq/grain/tfconfig"
)

// settings are the grain's tfvars-files and backend-config, once they have been read.
type settings struct {
	variables     map[string]json.RawMessage
	backendConfig standin.Flags
	generated     backend.Generated
}

// backendSecret matches the backends' settings that hold a credential, and not the name or path of one.
var backendSecret = regexp.MustCompile(`(password|secret|token|credentials|conn_str|http_auth|_key|_key_pem)$`)

// readSettings comes before any tool runs, so that the secrets in the files are masked from the start.
func (r *run) readSettings(ctx context.Context) error {
	r.settings.variables = map[string]json.RawMessage{}
	for i, file := range r.Spec.VarFiles {
		_, values, err := r.readSettingsFile(ctx, file)
		if err != nil {
			return fmt.Errorf("tfvars-files, item %d: %w", i+1, err)
		}
		if file.Content.Sensitive {
			r.maskDerived(values)
		}
		maps.Copy(r.settings.variables, values)
	}
	if err := r.generateBackend(); err != nil {
		return err
	}
	for i, file := range r.Spec.BackendConfig {
		text, values, err := r.readSettingsFile(ctx, file)
		if err != nil {
			return fmt.Errorf("backend-config, item %d: %w", i+1, err)
		}
		r.maskBackendSecrets(values)
		// On the command line, other processes could read the values.
		name := filepath.Join(r.dir, fmt.Sprintf("backend-%d.tfbackend", i+1))
		if tfconfig.IsJSON(text) {
			name += ".json"
		}
		if err := os.WriteFile(name, text, 0o600); err != nil {
			return err
		}
		r.settings.backendConfig = append(r.settings.backendConfig, standin.ParseFlags("-backend-config="+name)...)
	}
	return nil
}

// generateBackend keeps the values of the grain's `backend` out of the module's folder.
func (r *run) generateBackend() error {
	if r.Spec.Backend.Type == "" || r.Spec.State == grain.StateManaged {
		return nil
	}
	r.settings.generated = backend.Generate(r.Spec.Backend, r.stateName(), r.environ)
	if r.settings.generated.Settings == nil {
		return r.setVariables(r.settings.generated.Environ)
	}
	name := filepath.Join(r.dir, "backend.tfbackend")
	r.settings.backendConfig = standin.ParseFlags("-backend-config=" + name)
	return os.WriteFile(name, r.settings.generated.Settings, 0o600)
}

func (r *run) readSettingsFile(ctx context.Context, file grain.SettingsFile) (text []byte, values map[string]json.RawMessage, err error) {
	if text = []byte(file.Content.Text()); !file.Inline() {
		found, err := r.locate(ctx, file.Source)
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

// maskDerived takes the values of a text that was made from a secret. If none shows a known secret,
// the template changed it, and any of them may be the result.
func (r *run) maskDerived(values map[string]json.RawMessage) {
	secret := slices.Collect(maps.Values(values))
	if slices.ContainsFunc(secret, r.secrets.Contains) {
		secret = slices.DeleteFunc(secret, func(value json.RawMessage) bool { return !r.secrets.Contains(value) })
	}
	for _, value := range secret {
		r.secrets.AddJSON(value)
	}
}

func (r *run) maskBackendSecrets(values map[string]json.RawMessage) {
	for name, value := range values {
		var inner map[string]json.RawMessage
		if json.Unmarshal(value, &inner) == nil {
			r.maskBackendSecrets(inner)
		} else if backendSecret.MatchString(name) {
			r.secrets.AddJSON(value)
		}
		r.secrets.Add(grain.URLPassword(grain.Value{JSON: value}.Text()))
	}
}

// options are the grain's command-options for one command.
func (r *run) options(command string) standin.Flags {
	var words []string
	for _, word := range r.Spec.Options[command] {
		words = append(words, word.Text())
	}
	return standin.ParseFlags(words...)
}

// planOptions are the grain's own flags for a plan. One that destroys needs the same variables, and
// in an adopted state the same targets.
func (r *run) planOptions(destroys bool) standin.Flags {
	flags := r.options("plan")
	if destroys {
		flags = append(flags.Only("var", "var-file", "target", "target-file", "exclude", "exclude-file"), r.options("destroy")...)
	}
	for _, target := range r.Spec.Targets {
		flags = append(flags, standin.ParseFlags("-target="+target)...)
	}
	return flags
}

func (r *run) applyOptions() standin.Flags {
	if r.Action == grain.Destroy {
		return r.options("destroy")
	}
	return r.options("apply")
}

// ownsTargetsAlone is true if teardown is meant to leave the rest of the state standing.
func (r *run) ownsTargetsAlone() bool {
	return r.Spec.State == grain.StateAdopt && len(r.planOptions(true).Only("target", "target-file", "exclude", "exclude-file")) > 0
}

// stateName tells the state from all others in a generated backend. A named one is the same for every environment.
func (r *run) stateName() string {
	if r.Spec.ProvisionerID != "" {
		return path.Join(r.Spec.Backend.Space+"_"+r.Spec.ProvisionerID, r.Spec.Unit)
	}
	return path.Clean(r.EnvID + "_" + r.Grain)
}
