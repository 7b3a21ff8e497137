package cluster

import (
	"errors"
	"net"
	"net/url"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// FieldsOf names the fields for which the server has refused an object.
func FieldsOf(err error) (fields []string) {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}
