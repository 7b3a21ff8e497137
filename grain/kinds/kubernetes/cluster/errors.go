package cluster

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
)

// IsTransient reports whether another try may well succeed, with nothing changed.
func IsTransient(err error) bool {
	timeout, isNetwork := errors.AsType[net.Error](err)
	return isNetwork && timeout.Timeout() || errors.Is(err, syscall.ECONNRESET) || apierrors.IsServerTimeout(err) ||
		apierrors.IsTimeout(err) || apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || IsWebhookDown(err)
}

// IsUnreachable reports whether no API server has answered.
func IsUnreachable(err error) bool { return errors.As(err, new(*url.Error)) }

// IsWebhookDown reports whether the server could not reach an admission webhook, as while that is starting.
func IsWebhookDown(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}

// IsInvalid reports whether the server has refused an object for what it holds, and not for what the cluster lacks.
func IsInvalid(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
}

// LacksServiceAccount reports whether a pod was refused because its new namespace has no default account yet.
func LacksServiceAccount(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), `serviceaccount "default" not found`)
}

// Immutable returns a plain error if err says that a field of an object cannot change, and otherwise nil. The server's own
// repeats the field's value, which for a Job is its whole template.
func Immutable(ref manifest.Ref, err error) error {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		if strings.Contains(cause.Message, "is immutable") || strings.Contains(cause.Message, "Forbidden: updates to") {
			return fmt.Errorf("%s cannot be changed in that way, since Kubernetes keeps its %s as it is; "+
				"undo the change, or give the object another name, and the old one is pruned", ref, cause.Field)
		}
	}
	return nil
}
