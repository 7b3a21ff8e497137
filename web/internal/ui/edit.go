package ui

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// A form that edits something carries the version that it was made from, which the engine checks. It also carries a digest
// of what each field showed. So when it is refused as stale, it comes back with what was typed, while the fields that
// were left alone show the present values, and saving it again undoes nothing unseen.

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

// carriedVersion moves on only once the changes have been shown.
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
