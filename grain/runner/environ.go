package runner

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/process"
	"github.com/torq-env/torq/grain/runner/internal/terragrunt"
)

// maxWord is Linux's limit on one argument, or one NAME=value.
const maxWord = 128<<10 - 1

// gatherEnviron lays the launching shell's settings over the agent's, then the credentials, then env-vars.
func (r *run) gatherEnviron() error {
	r.environ = process.Environ{"CHECKPOINT_DISABLE": "1", "GIT_TERMINAL_PROMPT": "0"}.
		With(process.ParseEnviron(r.runner.Environ)).With(r.Shell)
	maps.DeleteFunc(r.environ, func(name, _ string) bool { return grain.CheckVariable(name) != nil })
	r.maskSecretVariables(r.environ)
	if err := r.useCredentials(); err != nil {
		return err
	}

	own := process.Environ{}
	for name, value := range r.Spec.EnvVars {
		own[name] = value.Text()
	}
	if err := r.setVariables(own); err != nil {
		return fmt.Errorf("env-vars: %w", err)
	}
	r.digestAccess()
	return nil
}

// setVariables takes what a blueprint or a hook sets.
func (r *run) setVariables(variables process.Environ) error {
	for name, value := range variables {
		if err := grain.CheckVariable(name); err != nil {
			return err
		}
		if !fitsProcess(name + "=" + value) {
			return fmt.Errorf("%s is over 128 KiB or has a NUL, which no environment variable may; pass it as an input", name)
		}
	}
	maps.Copy(r.environ, variables)
	return nil
}

func fitsProcess(word string) bool { return len(word) <= maxWord && !strings.ContainsRune(word, 0) }

func (r *run) maskSecretVariables(variables process.Environ) {
	r.secrets.Add(grain.SecretVariables(variables)...)
}

// childEnviron is for every child of the run. A script that says `terraform` gets the pinned one.
func (r *run) childEnviron() process.Environ {
	path := r.toolsDir()
	if r.environ["PATH"] != "" {
		path += string(filepath.ListSeparator) + r.environ["PATH"]
	}
	return r.environ.With(process.Environ{"PATH": path, "TF_IN_AUTOMATION": "1", "TF_INPUT": "0", terragrunt.StandInVariable: r.standIn})
}

// identity tells a script which run it is part of.
func (r *run) identity(phase string) process.Environ {
	return process.Environ{"TORQ_PHASE": phase, "TORQ_ENV_ID": r.EnvID, "TORQ_GRAIN": r.Grain}
}
