package tool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	goversion "github.com/hashicorp/go-version"
)

// Satisfies reports whether version meets every constraint, as [Request.Constraints] reads them.
// A pre-release meets a range if its final release would, as with Terraform's required_version.
func Satisfies(version string, constraints ...string) (bool, error) {
	w, err := parseWant(constraints)
	if err != nil {
		return false, err
	}
	v, err := parseVersion(version)
	if err != nil {
		return false, err
	}
	return w.satisfiedBy(v), nil
}

func parseVersion(s string) (*goversion.Version, error) {
	v, err := goversion.NewVersion(strings.TrimSpace(s))
	if err != nil {
		return nil, fmt.Errorf("%q is not a version; write one like 1.9.8", s)
	}
	return v, nil
}

// want is a request's constraints, parsed.
type want struct {
	text   []string
	exact  []*goversion.Version
	ranges goversion.Constraints
	// choices has the alternatives of each constraint with ||, of which one must hold.
	choices [][]want
	around  *goversion.Version // the first version mentioned, whose neighbours an error suggests
}

func parseWant(constraints []string) (want, error) {
	var w want
	for _, text := range constraints {
		if strings.TrimSpace(text) == "" {
			continue
		}
		if strings.Contains(text, "||") {
			if err := w.addChoice(text); err != nil {
				return want{}, err
			}
			continue
		}
		for part := range strings.SplitSeq(text, ",") {
			part = strings.TrimSpace(part)
			parsed, err := goversion.NewConstraint(part)
			v, versionErr := goversion.NewVersion(strings.TrimLeft(part, "=!<>~ \t"))
			if err != nil || versionErr != nil {
				return want{}, fmt.Errorf("%q is not a version or a constraint; write 1.9.8, ~> 1.9.0 or >= 1.5, < 2", text)
			}
			if strings.ContainsAny(part[:1], "!<>~") {
				w.ranges = append(w.ranges, parsed...)
			} else {
				w.exact = append(w.exact, v)
			}
			w.around = cmp.Or(w.around, v)
			w.text = append(w.text, part)
		}
	}
	return w, nil
}

func (w *want) addChoice(text string) error {
	var alternatives []want
	for part := range strings.SplitSeq(text, "||") {
		alternative, err := parseWant([]string{part})
		if err != nil {
			return err
		}
		alternatives, w.around = append(alternatives, alternative), cmp.Or(w.around, alternative.around)
	}
	w.choices, w.text = append(w.choices, alternatives), append(w.text, "("+text+")")
	return nil
}

// of names what is wanted of a tool, as in "terraform >= 1.5, < 2".
func (w want) of(name Name) string {
	return strings.TrimSpace(string(name) + " " + strings.Join(w.text, ", "))
}

func (w want) satisfiedBy(v *goversion.Version) bool {
	for _, exact := range w.exact {
		if !v.Equal(exact) {
			return false
		}
	}
	for _, c := range w.ranges {
		if !c.Check(v) && (c.Prerelease() || !c.Check(v.Core())) {
			return false
		}
	}
	for _, alternatives := range w.choices {
		if !slices.ContainsFunc(alternatives, func(one want) bool { return one.satisfiedBy(v) }) {
			return false
		}
	}
	return true
}

// allows reports whether v may be chosen: a pre-release must be named exactly.
func (w want) allows(v *goversion.Version) bool {
	return w.satisfiedBy(v) && (v.Prerelease() == "" || len(w.exact) > 0)
}

func (w want) refuses(v *goversion.Version) bool { return !w.allows(v) }

// newestFirst parses the versions in a source's list, dropping repeats and what is not a version.
func newestFirst(list []string) []*goversion.Version {
	var versions []*goversion.Version
	for _, text := range list {
		if v, err := goversion.NewVersion(text); err == nil {
			versions = append(versions, v)
		}
	}
	slices.SortFunc(versions, func(a, b *goversion.Version) int { return b.Compare(a) })
	return slices.CompactFunc(versions, (*goversion.Version).Equal)
}

// nearest describes the few releases, of a list that is newest first, that lie closest to w.
func (w want) nearest(versions []*goversion.Version) string {
	const eachSide = 3
	versions = slices.DeleteFunc(slices.Clone(versions), func(v *goversion.Version) bool { return v.Prerelease() != "" })
	if len(versions) == 0 {
		return "it has no release"
	}
	at := 0
	for w.around != nil && at < len(versions) && versions[at].GreaterThan(w.around) {
		at++
	}
	var near []string
	for _, v := range slices.Backward(versions[max(0, at-eachSide):min(len(versions), at+eachSide)]) {
		near = append(near, v.String())
	}
	return "the nearest are " + strings.Join(near, ", ")
}

// Allows reports whether a version meets a constraint, written as in a [Request].
func Allows(constraint, version string) bool {
	w, err := parseWant([]string{constraint})
	v, versionErr := parseVersion(version)
	return err == nil && versionErr == nil && w.allows(v)
}

// CheckConstraint says what is wrong with a constraint.
func CheckConstraint(constraint string) error {
	_, err := parseWant([]string{constraint})
	return err
}
