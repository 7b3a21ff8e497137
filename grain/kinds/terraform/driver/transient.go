package driver

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/workspace"
)

var (
	// transientText matches, in text whose lines are joined, the errors that are known to pass by themselves.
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
