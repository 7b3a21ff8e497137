package inputs

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

// keptPrefix begins the hidden field that carries a masked one's value past a refusal.
const keptPrefix = "kept."

// KeepSecrets fills the masked fields that were left empty with what was typed before, and seals them for the next time.
func KeepSecrets(r *site.Request, asked []engine.Input) (map[string]string, error) {
	kept := map[string]string{}
	for _, input := range asked {
		field := fieldName(input)
		if sealed := r.PostFormValue(keptPrefix + field); input.Sensitive && sealed != "" && r.PostFormValue(field) == "" {
			secret, ok := r.Unseal(field, sealed)
			if !ok {
				return nil, site.Refuse(http.StatusBadRequest, "the form is damaged; open it again")
			}
			r.PostForm.Set(field, secret)
		}
		if secret := r.PostForm.Get(field); input.Sensitive && secret != "" {
			kept[field] = r.Seal(field, secret)
		}
	}
	return kept, nil
}

// Mistakes leaves out the input's name, which stands above its error.
func Mistakes(r *site.Request, asked []engine.Input, err error) ui.Form {
	for _, input := range asked {
		// Radio buttons with none chosen are not sent.
		if !r.PostForm.Has(fieldName(input)) {
			r.PostForm[fieldName(input)] = controlFor(input).Default
		}
	}
	form := r.Typed(err)
	for _, input := range asked {
		if mistake, found := form.Errors[fieldName(input)]; found {
			named := fmt.Sprintf("input %q", input.Name)
			form.Errors[fieldName(input)] = strings.NewReplacer(named+": ", "", named+" is", "this is").Replace(mistake)
		}
	}
	return form
}

// Answers has the inputs that a form gives other values than their defaults.
func Answers(asked []engine.Input, form url.Values) map[string]json.RawMessage {
	answers := map[string]json.RawMessage{}
	for _, input := range asked {
		if answer := answerTo(input, form[fieldName(input)]); answer != nil {
			answers[input.Name] = answer
		}
	}
	return answers
}

// Changed is the part of a form that Answers reads something from.
func Changed(asked []engine.Input, form url.Values) url.Values {
	changed := url.Values{}
	for _, input := range asked {
		if field := fieldName(input); answerTo(input, form[field]) != nil {
			changed[field] = form[field]
		}
	}
	return changed
}

// answerTo is nil where the default stands, so that it keeps its type, and where a required input was left empty.
func answerTo(input engine.Input, typed []string) json.RawMessage {
	if len(typed) == 0 {
		return nil
	}
	control := controlFor(input)
	if control.Type == "checkbox" {
		ticked := slices.DeleteFunc(slices.Clone(typed), func(value string) bool { return value == "" })
		if slices.Equal(slices.Sorted(slices.Values(ticked)), slices.Sorted(slices.Values(control.Default))) {
			return nil
		}
		return AsJSON(ticked)
	}
	// Browsers send every line break as CR LF.
	text := strings.ReplaceAll(typed[0], "\r\n", "\n")
	if text == strings.ReplaceAll(strings.Join(control.Default, ""), "\r\n", "\n") {
		return nil
	}
	return AsJSON(text)
}

// AsJSON leaves <, > and & readable.
func AsJSON[T string | []string](value T) json.RawMessage {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return json.RawMessage(strings.TrimSpace(text.String()))
}
