package runner

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/process"
)

// useCredentials gives the run its credentials, each over those before it. Their files lie in the run's
// folder, outside its sources, so that no saved plan takes them along.
func (r *run) useCredentials() error {
	for i, credential := range r.Credentials {
		if err := r.useCredential(credential, filepath.Join(r.dir, "credentials", fmt.Sprint(i))); err != nil {
			return fmt.Errorf("the credential %s: %w", credential.Name, err)
		}
	}
	return nil
}

func (r *run) useCredential(credential grain.Credential, dir string) error {
	maps.DeleteFunc(r.environ, func(name, _ string) bool {
		return slices.ContainsFunc(credential.Displaces, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
	})
	variables := process.Environ{}.With(credential.Variables)
	if len(credential.FileVariables) > 0 {
		file := filepath.Join(dir, "credential")
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		} else if err := os.WriteFile(file, []byte(credential.File), 0o600); err != nil {
			return err
		}
		r.secrets.Add(credential.File)
		for _, name := range credential.FileVariables {
			variables[name] = file
		}
	}
	return r.setVariables(variables)
}
