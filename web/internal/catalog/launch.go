package catalog

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

// keptPrefix begins the hidden field that carries a masked one's value past a refusal.
const keptPrefix = "kept."

func launch(r *site.Request, b engine.Blueprint) error {
	kept, err := keepSecrets(r, b)
	if err != nil {
		return err
	}
	if r.PostForm.Has("preview") {
		return render(r, http.StatusOK, details{Blueprint: b, launch: r.Typed(nil), kept: kept})
	}
	request := requestOf(b, r.PostForm)
	if key := r.PostFormValue("key"); key != "" {
		// Going back and changing the form asks for another environment.
		asked, _ := json.Marshal(request)
		request.IdempotencyKey = fmt.Sprintf("%s %x", key, sha256.Sum256(asked))
	}
	env, err := r.Engine.Launch(r.Context(), r.Caller, request)
	if site.Mendable(err) {
		return render(r, site.Status(err), details{Blueprint: b, launch: launchMistakes(r, b, err), kept: kept})
	} else if err != nil {
		return err
	}
	return r.Redirect(r.Path("environments", env.ID))
}

func showCommands(r *site.Request, b engine.Blueprint) error {
	if _, err := keepSecrets(r, b); err != nil {
		return err
	}
	return r.Fragment(http.StatusOK, commandList(commandsFor(r.Origin(), r.Caller.Space, b, requestOf(b, r.PostForm))))
}

// keepSecrets fills the masked fields that were left empty with what was typed before, and seals them for the next time.
func keepSecrets(r *site.Request, b engine.Blueprint) (map[string]string, error) {
	kept := map[string]string{}
	for _, input := range b.Inputs {
		field := fieldName(input)
		if sealed := r.PostFormValue(keptPrefix + field); input.Sensitive && sealed != "" && r.PostFormValue(field) == "" {
			secret, ok := r.Unseal(field, sealed)
			if !ok {
				return nil, site.Refuse(http.StatusBadRequest, "the form is damaged; open the blueprint again")
			}
			r.PostForm.Set(field, secret)
		}
		if secret := r.PostForm.Get(field); input.Sensitive && secret != "" {
			kept[field] = r.Seal(field, secret)
		}
	}
	return kept, nil
}

// launchMistakes leaves out the input's name, which stands above its error.
func launchMistakes(r *site.Request, b engine.Blueprint, err error) ui.Form {
	for _, input := range b.Inputs {
		// Radio buttons with none chosen are not sent.
		if !r.PostForm.Has(fieldName(input)) {
			r.PostForm[fieldName(input)] = controlFor(input).Default
		}
	}
	form := r.Typed(err)
	for _, input := range b.Inputs {
		if mistake, found := form.Errors[fieldName(input)]; found {
			named := fmt.Sprintf("input %q", input.Name)
			form.Errors[fieldName(input)] = strings.NewReplacer(named+": ", "", named+" is", "this is").Replace(mistake)
		}
	}
	return form
}

// requestOf reads a launch form. It names no commit: that would be a developer's launch, not the catalog's.
func requestOf(b engine.Blueprint, form url.Values) engine.Launch {
	request := engine.Launch{
		Blueprint: b.Name, Repository: b.Repository, Name: strings.TrimSpace(form.Get("name")),
		Duration: strings.TrimSpace(form.Get("duration")), NoExpiry: form.Get("no_expiry") == "true", Inputs: map[string]json.RawMessage{},
	}
	if request.NoExpiry || request.Duration == limitText(b.DefaultDuration) {
		request.Duration = ""
	}
	for _, input := range b.Inputs {
		if answer := answerTo(input, form[fieldName(input)]); answer != nil {
			request.Inputs[input.Name] = answer
		}
	}
	return request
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
		return asJSON(ticked)
	}
	// Browsers send every line break as CR LF.
	text := strings.ReplaceAll(typed[0], "\r\n", "\n")
	if text == strings.ReplaceAll(strings.Join(control.Default, ""), "\r\n", "\n") {
		return nil
	}
	return asJSON(text)
}

// asJSON leaves <, > and & readable.
func asJSON[T string | []string](value T) json.RawMessage {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return json.RawMessage(strings.TrimSpace(text.String()))
}

func durationField(b engine.Blueprint) ui.Field {
	hint := "Such as 90m, 8h or 2d."
	if b.MaxDuration > 0 {
		hint += " At most " + blueprint.FormatDuration(b.MaxDuration) + "."
	}
	return ui.Field{Name: "duration", Label: "Duration", Hint: hint, Default: []string{limitText(b.DefaultDuration)}, Attrs: templ.Attributes{"list": "durations"}}
}

// durations are those that the field suggests.
func durations(b engine.Blueprint) []string {
	return slices.DeleteFunc([]string{"30m", "1h", "2h", "4h", "8h", "1d", "3d", "1w"}, func(text string) bool {
		duration, _ := blueprint.ParseDuration(text)
		return b.MaxDuration > 0 && duration > b.MaxDuration
	})
}
