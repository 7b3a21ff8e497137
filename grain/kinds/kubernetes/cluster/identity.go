package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Identity tells one cluster from another. It is stored, so its field tags never change.
type Identity struct {
	// UID is that of the namespace kube-system, if the run may read it.
	UID    string `json:"uid,omitempty"`
	Server string `json:"server"`
	// Authority is a digest of the certificates that the server's is checked with.
	Authority string `json:"authority,omitempty"`
}

// Identify makes the first request, and so finds out whether the cluster answers.
func (c *Client) Identify(ctx context.Context) (Identity, error) {
	identity := Identity{Server: c.config.Host}
	if len(c.config.CAData) > 0 {
		identity.Authority = fmt.Sprintf("%.8x", sha256.Sum256(c.config.CAData))
	}
	system, err := c.read(ctx, "/api/v1/namespaces/kube-system")
	if identity.UID = system.UID(); err != nil && !apierrors.IsForbidden(err) {
		return identity, fmt.Errorf("reach the cluster at %s: %w", identity.Server, err)
	}
	return identity, nil
}

// Is reports whether two identities are of one cluster. Every pod finds its own cluster at much the same address, so an
// address counts only together with its certificates.
func (i Identity) Is(other Identity) bool {
	if i.UID != "" && other.UID != "" {
		return i.UID == other.UID
	}
	return i.Server == other.Server && i.Authority == other.Authority
}

// Name is a short one for the cluster.
func (i Identity) Name() string {
	if i.UID != "" {
		return i.UID
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(i.Server+" "+i.Authority)))
}
