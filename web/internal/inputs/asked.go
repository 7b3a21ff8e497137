package inputs

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/web/internal/site"
)

// askedField holds a fingerprint of each input that a form showed. It always has an empty value too, so it is present
// even with no inputs.
const askedField = "asked"

const masked, plain = "masked", "plain"

// question is an input's fingerprint. It leaves out the choices, which change with the space and which the engine
// checks.
func question(input spaces.Input) string {
	secrecy := plain
	if input.Sensitive {
		secrecy = masked
	}
	shape := sha256.Sum256(fmt.Appendf(nil, "%q %q %t %q", input.Type, input.Style, input.Required, controlFor(input).Default))
	return fmt.Sprintf("%s %.6x %x", secrecy, shape, input.Name)
}

// CheckAsked fails with an *access.StaleError if the form showed other inputs than these. It removes a typed secret
// from the form if its input is no longer sensitive.
func CheckAsked(r *site.Request, asked []spaces.Input) error {
	if !r.PostForm.Has(askedField) {
		return nil
	}
	stale := &access.StaleError{What: "the blueprint"}
	note := func(format string, args ...any) {
		stale.Edits = append(stale.Edits, access.Edit{Summary: fmt.Sprintf(format, args...)})
	}
	shown := map[string]bool{}
	for _, was := range r.PostForm[askedField] {
		var secrecy, shape, name string
		if _, err := fmt.Sscanf(was, "%s %s %x", &secrecy, &shape, &name); err != nil {
			continue
		}
		at, field := slices.IndexFunc(asked, func(input spaces.Input) bool { return input.Name == name }), fieldPrefix+name
		shown[name] = true
		if secrecy == masked && (at < 0 || !asked[at].Sensitive) {
			r.PostForm.Del(field)
		}
		switch typed := strings.Trim(strings.Join(r.PostForm[field], ", "), ", "); {
		case at < 0 && typed != "":
			note("the input %q is gone; the form had %q for it", name, typed)
		case at < 0:
			note("the input %q is gone", name)
		case question(asked[at]) != was:
			note("the input %q has another default, or is asked for in another way", name)
		}
	}
	for _, input := range asked {
		if !shown[input.Name] {
			note("the input %q is new", input.Name)
		}
	}
	if stale.Edits == nil {
		return nil
	}
	return stale
}
