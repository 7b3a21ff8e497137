package catalog

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/web/internal/inputs"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func launch(r *site.Request, b catalog.Blueprint) error {
	stale := inputs.CheckAsked(r, b.Inputs)
	kept, lost := inputs.KeepSecrets(r, b.Inputs)
	request, unread := requestOf(b, r.PostForm)
	err := cmp.Or(stale, lost, unread)
	if err == nil && r.PostForm.Has("preview") {
		return render(r, http.StatusOK, details{Blueprint: b, launch: r.Typed(nil), kept: kept})
	}
	if key := r.PostFormValue("key"); key != "" {
		// Going back and changing the form asks for another environment.
		asked, _ := json.Marshal(request)
		request.IdempotencyKey = fmt.Sprintf("%s %x", key, sha256.Sum256(asked))
	}
	var env envs.Environment
	if err == nil {
		env, err = r.Engine.Envs.Launch(r.Context(), r.Caller, request)
	}
	if site.IsFormError(err) {
		return render(r, site.Status(err), details{Blueprint: b, launch: inputs.Mistakes(r, b.Inputs, err), kept: kept})
	} else if err != nil {
		return err
	}
	return r.Redirect(r.Path("environments", env.ID))
}

func showCommands(r *site.Request, b catalog.Blueprint) error {
	// The launch reports their errors. Here they are called only to keep secrets out of the commands.
	_ = inputs.CheckAsked(r, b.Inputs)
	_, _ = inputs.KeepSecrets(r, b.Inputs)
	return r.Fragment(http.StatusOK, commandList(commandsFor(r, b, r.PostForm)))
}

// requestOf reads a launch form. It sets no commit, since choosing one needs the role developer.
func requestOf(b catalog.Blueprint, form url.Values) (envs.Launch, error) {
	answers, err := inputs.Answers(b.Inputs, form)
	request := envs.Launch{
		Blueprint: b.Name, Repository: b.Repository, Name: strings.TrimSpace(form.Get("name")),
		Duration: strings.TrimSpace(form.Get("duration")), NoExpiry: form.Get("no_expiry") == "true", Inputs: answers,
	}
	if request.NoExpiry || request.Duration == spaces.FormatDurationLimit(b.DefaultDuration) {
		request.Duration = ""
	}
	return request, err
}

func durationField(b catalog.Blueprint) ui.Field {
	hint := "Such as 90m, 8h or 2d."
	if b.MaxDuration > 0 {
		hint += " At most " + blueprint.FormatDuration(b.MaxDuration) + "."
	}
	return ui.Field{
		Name: "duration", Label: "Duration", Hint: hint, Default: []string{spaces.FormatDurationLimit(b.DefaultDuration)},
		Attrs: templ.Attributes{"list": "durations"},
	}
}

// durations are those that the field suggests.
func durations(b catalog.Blueprint) []string {
	return slices.DeleteFunc([]string{"30m", "1h", "2h", "4h", "8h", "1d", "3d", "1w"}, func(text string) bool {
		duration, _ := blueprint.ParseDuration(text)
		return b.MaxDuration > 0 && duration > b.MaxDuration
	})
}
