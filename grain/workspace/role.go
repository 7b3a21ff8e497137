package workspace

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/torq-env/torq/grain"
)

// Role is an AWS role for a run to assume. Session names the run in the cloud's own records.
type Role struct{ ARN, ExternalID, Session string }

// maxSessionName is AWS's limit.
const maxSessionName = 64

// assumeRole turns Environ from the identity that it has to the role that these env-vars name, if they name one.
// BaseEnviron stays as it is, so that a new session does not look like other credentials.
func (w *Workspace) assumeRole(ctx context.Context, envVars map[string]grain.Value) error {
	arn, named := envVars[grain.RoleARNVariable]
	if !named {
		return nil
	}
	role := Role{strings.TrimSpace(arn.Text()), envVars[grain.ExternalIDVariable].Text(), "torq-" + w.EnvID + "-" + w.ID}
	role.Session = role.Session[:min(len(role.Session), maxSessionName)]
	if err := grain.CheckRoleARN(role.ARN); err != nil {
		return fmt.Errorf("authentication: %w", err)
	}
	variables, stop, err := w.machine.LendRole(ctx, w, role)
	if err != nil {
		return fmt.Errorf("authentication: assume the role %s: %w", role.ARN, err)
	}
	w.Note("acting as the AWS role %s", role.ARN)
	w.stops = append(w.stops, stop)
	return w.useCredential(grain.Credential{Variables: variables, Displaces: grain.AWSIdentityVariables}, "")
}

// UseEnvVars sets an earlier deploy's env-vars over the grain's own, and assumes the role that that deploy had.
func (w *Workspace) UseEnvVars(ctx context.Context, envVars map[string]grain.Value) error {
	if _, hasRole := w.Spec.EnvVars[grain.RoleARNVariable]; hasRole {
		// Go back to the identity that a role is assumed from.
		maps.DeleteFunc(w.Environ, func(name, _ string) bool { return strings.HasPrefix(name, "AWS_") })
		w.Environ = w.BaseEnviron.With(w.Environ)
	}
	for name, value := range envVars {
		w.Environ[name] = value.Text()
	}
	w.MaskSecretVariables(w.Environ)
	return w.assumeRole(ctx, envVars)
}
