package runner

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/process"
)

// maxWord is Linux's limit on one argument, or one NAME=value.
const maxWord = 128<<10 - 1

var (
	secretName = regexp.MustCompile(`(?i)SECRET|TOKEN|PASSW|PASSPHRASE|CREDENTIALS$|_KEY$|CONN_STR`)
	// placeName marks a variable that only says where a secret is.
	placeName = regexp.MustCompile(`(?i)_(FILE|PATH|DIR|URL|URI|NAME|ID)$|APPLICATION_CREDENTIALS$`)
	// urlPassword finds the password in a proxy's or a database's address.
	urlPassword = regexp.MustCompile(`^[\w+.-]+://[^/@:\s]*:([^/\s]+)@`)
)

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

// maskSecretVariables goes by their names, since a shell does not say which values are sensitive.
func (r *run) maskSecretVariables(variables process.Environ) {
	for name, value := range variables {
		if secretName.MatchString(name) && !placeName.MatchString(name) && value != "true" && value != "false" {
			r.secrets.Add(value)
		}
		if match := urlPassword.FindStringSubmatch(value); match != nil {
			r.secrets.Add(match[1])
		}
	}
}

// childEnviron is for every child of the run. A script that says `terraform` gets the pinned one.
func (r *run) childEnviron() process.Environ {
	path := r.toolsDir()
	if r.environ["PATH"] != "" {
		path += string(filepath.ListSeparator) + r.environ["PATH"]
	}
	return r.environ.With(process.Environ{"PATH": path, "TF_IN_AUTOMATION": "1", "TF_INPUT": "0"})
}

// identity tells a script which run it is part of.
func (r *run) identity(phase string) process.Environ {
	return process.Environ{"TORQ_PHASE": phase, "TORQ_ENV_ID": r.EnvID, "TORQ_GRAIN": r.Grain}
}
