// Package ui is the look of every page: the layout, the shared components, and the static files.
package ui

import (
	"context"
	"net/url"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/spaces"
)

// CSRFField names the token in every form that is posted.
const CSRFField = "csrf"

// HeldField names the sealed form that a HeldPage carries.
const HeldField = "held"

// Visit is who a component is rendered for.
type Visit struct {
	// Caller has no name if nobody is signed in.
	Caller      access.Caller
	Spaces      []spaces.Space
	CSRF, Theme string
	// Address is the page's own or, if it is the answer to a form, that of the form's page.
	Address string
	Posted  bool
}

type visitKey struct{}

func WithVisit(ctx context.Context, visit Visit) context.Context {
	return context.WithValue(ctx, visitKey{}, visit)
}

func VisitOf(ctx context.Context) Visit {
	visit, _ := ctx.Value(visitKey{}).(Visit)
	return visit
}

// Can reports whether the visitor has a role in their space. It only chooses what to show: the engine decides.
func Can(ctx context.Context, role access.Role) bool {
	return VisitOf(ctx).Caller.Role().Includes(role)
}

// Path is an address within the visitor's space.
func Path(ctx context.Context, parts ...string) string {
	return SpacePath(VisitOf(ctx).Caller.Space, parts...)
}

// SpacePath is /spaces/SPACE and the parts, each escaped.
func SpacePath(space string, parts ...string) string {
	path := "/spaces/" + url.PathEscape(space)
	for _, part := range parts {
		path += "/" + url.PathEscape(part)
	}
	return path
}
