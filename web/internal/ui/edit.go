package ui

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// A form that edits something carries the version that it was rendered from, which the engine checks, and a digest of
// what each field showed. If it is refused as stale, it comes back with the user's changes, while untouched fields show
// the current values. So saving it again cannot silently undo somebody else's edit.

const (
	// VersionField is read by the site, into the caller.
	VersionField = "version"
	shownPrefix  = "shown."
)

// Editing returns the form as one that edits a thing, whose present version is given.
func (f Form) Editing(version string) Form {
	f.version = version
	return f
}

// carriedVersion is the posted version, until the user has been shown that it is stale.
func (f Form) carriedVersion() string {
	if f.Stale == nil && f.Values.Has(VersionField) {
		return f.Values.Get(VersionField)
	}
	return f.version
}

// Touched reports whether a field was posted with other values than it was given.
func (f Form) Touched(name string) bool {
	return digest(f.Values[name]) != f.Values.Get(shownPrefix+name)
}

func (f Form) shownDigest(field Field) string {
	if f.Stale == nil && f.Values.Has(shownPrefix+field.Name) {
		return f.Values.Get(shownPrefix + field.Name)
	}
	return digest(field.Default)
}

// digest is the same for values as a page has them and as a browser sends them back.
func digest(values []string) string {
	var kept []string
	for _, value := range values {
		if value != "" {
			kept = append(kept, strings.ReplaceAll(value, "\r\n", "\n"))
		}
	}
	slices.Sort(kept)
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", kept)))
}
