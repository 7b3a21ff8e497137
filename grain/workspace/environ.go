package workspace

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
)

// maxWord is Linux's limit on one argument, or one NAME=value.
const maxWord = 128<<10 - 1

// gatherEnviron builds Environ from the agent's variables, the shell's, credentials and env-vars. Later ones win.
func (w *Workspace) gatherEnviron() error {
	w.Environ = process.Environ{"CHECKPOINT_DISABLE": "1", "GIT_TERMINAL_PROMPT": "0"}.
		With(w.Environ).With(w.Shell)
	maps.DeleteFunc(w.Environ, func(name, _ string) bool { return grain.CheckVariable(name) != nil })
	w.MaskSecretVariables(w.Environ)
	for i, credential := range w.Credentials {
		// The files lie outside the run's sources, so that no saved plan takes them along.
		if err := w.useCredential(credential, filepath.Join(w.Dir, "credentials", fmt.Sprint(i))); err != nil {
			return fmt.Errorf("the credential %s: %w", credential.Name, err)
		}
	}

	own := process.Environ{}
	for name, value := range w.Spec.EnvVars {
		own[name] = value.Text()
	}
	if err := w.SetVariables(own); err != nil {
		return fmt.Errorf("env-vars: %w", err)
	}
	return nil
}

// SetVariables adds to Environ. It sets nothing if a name is reserved, or a value is too large or has a NUL.
func (w *Workspace) SetVariables(variables process.Environ) error {
	for name, value := range variables {
		if err := grain.CheckVariable(name); err != nil {
			return err
		}
		if !FitsExec(name + "=" + value) {
			return fmt.Errorf("%s is over 128 KiB or has a NUL, which no environment variable may; pass it as an input", name)
		}
	}
	maps.Copy(w.Environ, variables)
	return nil
}

// FitsExec reports whether the system accepts word as one argument, or as one NAME=value.
func FitsExec(word string) bool { return len(word) <= maxWord && !strings.ContainsRune(word, 0) }

// MaskSecretVariables masks the values of variables whose names suggest a secret, and passwords in URLs.
func (w *Workspace) MaskSecretVariables(variables process.Environ) {
	w.Mask.Add(grain.SecretVariables(variables)...)
}

// RunEnviron returns the variables that tell a script its environment, grain and phase.
func (w *Workspace) RunEnviron(phase string) process.Environ {
	return process.Environ{"TORQ_PHASE": phase, "TORQ_ENV_ID": w.EnvID, "TORQ_GRAIN": w.Grain}
}

func (w *Workspace) useCredential(credential grain.Credential, dir string) error {
	maps.DeleteFunc(w.Environ, func(name, _ string) bool {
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
		w.Mask.Add(credential.File)
		for _, name := range credential.FileVariables {
			variables[name] = file
		}
	}
	return w.SetVariables(variables)
}
