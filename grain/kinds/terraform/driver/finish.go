package driver

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/workspace"
)

const (
	killedWarning = "Terraform was killed while it changed resources. What it was creating at that moment " +
		"may exist without being in the state; the end of that run's log says what that was"
	crashedWarning = "a provider died while it changed resources. What it was creating at that moment " +
		"may exist without being in the state; that run's errors say what that was"
	printedWarning = "Terraform could not write its last state to the agent's disk. What that run created " +
		"may exist without being in the state; its plan and its log say what that was"
)

// Finish waits until Terraform has stopped, and says what became of its state.
func (r *run) Finish(ctx context.Context, result *grain.Result, err error) error {
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	idleErr := standin.WaitIdle(context.WithoutCancel(ctx), r.Dir)
	r.Scripts.Close()
	if idleErr != nil || standin.Killed(r.Dir) {
		result.Killed = true
		r.Warn(killedWarning)
	} else if r.providerDied {
		result.Killed = true
		r.Warn(crashedWarning)
	}
	var warning string
	if result.Files, warning = leftFiles(r.Dir); warning != "" {
		r.Warn(warning)
	}
	if r.work != nil {
		end := r.work.ending
		result.Disown, result.StateComplete, result.Unwritten = end == stateDisowned, end == stateComplete, end == stateUnwritten
	}
	result.Vetoed = r.vetoed
	switch {
	case result.Outcome != grain.Failed:
		return err
	case ctx.Err() == nil:
		// After a kill or an unwritten state, a person has to check before any retry.
		result.Transient = !result.Killed && !result.Unwritten && isTransient(err)
	case r.ApplyBegun:
		err = fmt.Errorf("%w; Terraform was interrupted, and its state is kept", err)
	}
	// A full disk in the output of a user's own command may be another machine's.
	if grain.IsDiskFull(err) && !permanentText.MatchString(err.Error()) {
		return fmt.Errorf("%s\n%w", grain.DiskFullAdvice, err)
	}
	return err
}

// Recover waits for any Terraform of the run in dir, whose agent died, and adds to the result what it left.
func Recover(ctx context.Context, dir string, result *grain.Result) error {
	if err := standin.WaitIdle(ctx, dir); err != nil {
		return err
	}
	switch {
	case standin.PrintedState(dir):
		const reason = grain.DiskFullAdvice + "\nTerraform could not write its last state, and its agent did not live to deliver it; see the warning"
		*result = grain.Result{Outcome: grain.Failed, Reason: reason, Killed: true, Warnings: []string{printedWarning}}
	case standin.Killed(dir):
		const reason = "Terraform was killed along with its agent, and could not save its last state; see the warning, and then retry"
		*result = grain.Result{Outcome: grain.Failed, Reason: reason, Killed: true, Warnings: []string{killedWarning}}
	}
	var warning string
	if result.Files, warning = leftFiles(dir); warning != "" {
		// The warning's file names may hold a secret, and the run's secrets died with its agent.
		result.Warnings = append(result.Warnings, "some of the files that the apply left could not be kept for later runs")
	}
	return nil
}

var (
	// transientText matches the errors that are known to be temporary, in text whose lines have been joined.
	transientText = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`TLS handshake timeout`, `i/o timeout`, `Client\.Timeout exceeded`, `timeout awaiting response headers`, `connection timed out`,
		`connection reset by peer`, `connection closed by remote host`, `temporary failure in name resolution`,
		`Throttling(Exception)?:`, `Rate exceeded`, `RequestLimitExceeded`, `rateLimitExceeded`, `TooManyRequests`, `Too Many Requests`, `SlowDown:`,
		`(status ?code|response code|HTTP error|returned error|googleapi: Error)[:= ]+(429|50[0234])\b`,
		`500 Internal Server Error`, `502 Bad Gateway`, `503 Service Unavailable`, `504 Gateway Time-?out`,
		// Terraform's HTTP client gives no cause where each answer was a 5xx.
		`giving up after \d+ attempt(s|\(s\))([^:]|$)`,
	}, "|"))
	// permanentText matches a held lock, and what a user's own command printed.
	permanentText = regexp.MustCompile(`Lock Info:|already locked|provisioner error|External Program`)
)

// isTransient is true if another try may well succeed with nothing changed. Of several errors, each must be.
func isTransient(err error) bool {
	var failure *standin.Failure
	switch text := err.Error(); {
	case errors.As(err, &failure):
		return !slices.ContainsFunc(strings.Split(failure.Error(), "\nError: "), func(one string) bool { return !soundsTransient(one) })
	case errors.As(err, new(workspace.InstallFailure)):
		return soundsTransient(text)
	case strings.HasPrefix(text, "terragrunt "):
		// Its other failures may be those of a unit's hook or run_cmd.
		return strings.Contains(text, "downloading source") && soundsTransient(text)
	}
	return false
}

func soundsTransient(text string) bool {
	text = strings.Join(strings.Fields(text), " ")
	return transientText.MatchString(text) && !permanentText.MatchString(text)
}
