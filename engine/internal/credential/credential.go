// Package credential knows each type of credential: which fields it has, which of them are secret,
// and what a run is given for it.
package credential

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// maxValue keeps NAME=value under Linux's limit for one variable.
const maxValue = 100 << 10

var ErrType = errors.New("the type must be generic, aws, azure, gcp or kubernetes")

// Check says what is wrong with a credential. Its errors hold no value.
func Check(c store.Credential) error {
	provider, isCloud := clouds[c.Type]
	if !isCloud && c.Type != "generic" {
		return ErrType
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		if value := c.Values[name]; len(value) > maxValue || strings.ContainsRune(value, 0) {
			errs = append(errs, fmt.Errorf("%q is over %d KiB or has a NUL character", name, maxValue>>10))
		}
	}
	if isCloud {
		return errors.Join(append(errs, provider.check(c))...)
	}
	return errors.Join(append(errs, checkGeneric(c.Values))...)
}

var variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

func checkGeneric(values map[string]string) (err error) {
	if len(values) == 0 {
		return errors.New("a generic credential needs at least one variable, as NAME=VALUE")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		// The errors quote neither name nor value, since either may be a secret: a base64 value given without a name is
		// read as a name, followed by its padding.
		if !variableName.MatchString(name) || len(name) > 200 {
			err = errors.Join(err, errors.New("what stands before an = cannot be the name of an environment variable; "+
				"use up to 200 letters, digits and _ . -, with no digit first"))
		} else if value := values[name]; strings.Trim(value, "=") == "" && (value != "" || looksLikeBase64(name+"=")) {
			err = errors.Join(err, errors.New("one variable looks like a value in base64, with no name; write NAME= before it"))
		} else {
			err = errors.Join(err, grain.CheckVariable(name))
		}
	}
	return err
}

// looksLikeBase64 is false for names in a single case, such as AWS_PROFILE and no_proxy, which people do set to
// nothing.
func looksLikeBase64(text string) bool {
	return len(text)%4 == 0 && text != strings.ToUpper(text) && text != strings.ToLower(text) && !strings.HasPrefix(text, "TF_VAR_")
}

// Split returns the values that are no secret, and names the others, sorted.
func Split(c store.Credential) (settings map[string]string, secrets []string) {
	settings = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		if slices.ContainsFunc(clouds[c.Type].fields, func(f field) bool { return f.name == name && f.kind == setting }) {
			settings[name] = c.Values[name]
		} else {
			secrets = append(secrets, name)
		}
	}
	return settings, secrets
}

// NeedsIdentity reports whether the credential is a role. That has no stored keys, so its run's File must be an
// identity token.
func NeedsIdentity(c store.Credential) bool { return c.Type == "aws" && c.Values[roleARN] != "" }

// ForRun is what a run is given. The session names the run in the cloud's own records.
func ForRun(name string, c store.Credential, session string) grain.Credential {
	provider, isCloud := clouds[c.Type]
	if !isCloud {
		given := grain.Credential{Name: name, Variables: maps.Clone(c.Values)}
		// Keys under a cloud's own names must not be mixed with the agent's either.
		for _, provider := range clouds {
			if c.Values[provider.markerVariable] != "" {
				given.Displaces = append(given.Displaces, provider.displaces...)
			}
		}
		return given
	}
	given := grain.Credential{Name: name, Variables: map[string]string{}, Displaces: provider.displaces}
	for _, f := range provider.fields {
		if value := c.Values[f.name]; value != "" {
			for _, variable := range f.variables {
				given.Variables[variable] = value
			}
		}
	}
	if provider.file != nil {
		given.File, given.FileVariables = provider.file.text(c.Values), provider.file.variables
	} else if NeedsIdentity(c) {
		given.Variables["AWS_ROLE_SESSION_NAME"], given.FileVariables = session, []string{"AWS_WEB_IDENTITY_TOKEN_FILE"}
	}
	return given
}

// Variables lists the names of the variables that a run is given, sorted.
func Variables(c store.Credential) []string {
	given := ForRun("", c, "")
	return slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(given.Variables)), given.FileVariables...)))
}

// Secrets lists what must be masked. A region, a project or a subscription is not among them: it is
// part of most resources' ids, which would all become sensitive.
func Secrets(c store.Credential) []string {
	provider, isCloud := clouds[c.Type]
	if !isCloud {
		return slices.Collect(maps.Values(c.Values))
	}
	var secrets []string
	if provider.file != nil {
		secrets = provider.file.secrets(provider.file.text(c.Values))
	}
	for _, f := range provider.fields {
		if f.kind == secret {
			secrets = append(secrets, c.Values[f.name])
		}
	}
	return slices.DeleteFunc(secrets, func(text string) bool { return text == "" })
}
