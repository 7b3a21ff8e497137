package environments

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/web/internal/inputs"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

// maxDraftInAddress keeps a dry run's address within what proxies take.
const maxDraftInAddress = 4 << 10

// updateForm is the page where an update is asked for.
type updateForm struct {
	engine.Updatable
	env  engine.Environment
	form ui.Form
	// kept has the secrets that were typed, sealed, by field.
	kept map[string]string
}

func readUpdateForm(r *site.Request) (u updateForm, err error) {
	if u.env, err = r.Engine.Environment(r.Context(), r.Caller, r.PathValue("id")); err != nil {
		return u, err
	}
	u.Updatable, err = r.Engine.Updatable(r.Context(), r.Caller, u.env.ID)
	return u, err
}

func (u updateForm) place() place { return place{u.env.Space, u.env.ID, ""} }

func (u updateForm) show(r *site.Request, status int) error {
	return r.Page(status, frame("Update "+u.env.Name), updatePage(u))
}

func showUpdate(r *site.Request) error {
	u, err := readUpdateForm(r)
	if err != nil {
		return showRefusal(r, err)
	}
	u.form.Values = url.Values{"latest": {r.URL.Query().Get("latest")}}
	return u.show(r, http.StatusOK)
}

// draft is what the form changes, sealed, to be carried past a dry run or a confirmation.
func (u updateForm) draft(r *site.Request) string {
	values := inputs.Changed(u.Inputs, r.PostForm)
	values["latest"], values["revision"] = r.PostForm["latest"], r.PostForm["revision"]
	return r.Seal("draft "+u.env.ID, values.Encode())
}

// unfoldDraft makes a posted draft the form that it came from.
func (u updateForm) unfoldDraft(r *site.Request) error {
	if !r.PostForm.Has("draft") {
		return nil
	}
	encoded, ok := r.Unseal("draft "+u.env.ID, r.PostForm.Get("draft"))
	values, err := url.ParseQuery(encoded)
	if !ok || err != nil {
		return site.Refuse(http.StatusBadRequest, "this update was filled in during another session; open the form again")
	}
	maps.Copy(r.PostForm, values)
	return nil
}

func update(r *site.Request) error {
	u, err := readUpdateForm(r)
	if err != nil {
		return showRefusal(r, err)
	} else if err := u.unfoldDraft(r); err != nil {
		return err
	}
	// The old values of a stale form would undo the change that came first.
	if r.PostForm.Get("revision") != strconv.Itoa(u.Revision) {
		u.form.Problem = "The environment has changed since you opened this form, so nothing was done. These are its values now."
		return u.show(r, http.StatusConflict)
	}
	if u.kept, err = inputs.KeepSecrets(r, u.Inputs); err != nil {
		return err
	}
	request := engine.Update{Inputs: inputs.Answers(u.Inputs, r.PostForm), Latest: r.PostForm.Get("latest") == "true", Consent: consent(r)}
	switch step := r.PostForm.Get("step"); step {
	case "edit":
		u.form = r.Typed(nil)
		return u.show(r, http.StatusOK)
	case "dry-run":
		var begun engine.Inspection
		if begun, err = r.Engine.DryRun(r.Context(), r.Caller, u.env.ID, request); err == nil {
			address := u.place().inspection(begun.Number)
			if draft := u.draft(r); len(draft) <= maxDraftInAddress {
				address += "?draft=" + draft
			}
			return r.Redirect(address)
		}
	case "update":
		if _, err = r.Engine.Update(r.Context(), r.Caller, u.env.ID, request); err == nil {
			return r.Redirect(u.place().link())
		}
	default:
		return site.Refuse(http.StatusBadRequest, "%q is no step of an update; there are edit, dry-run and update", step)
	}
	if doomed := (*engine.RemovalError)(nil); errors.As(err, &doomed) {
		return removal{grains: doomed.Grains, draft: u.draft(r)}.ask(r)
	} else if !site.Mendable(err) {
		return err
	}
	u.form = inputs.Mistakes(r, u.Inputs, err)
	return u.show(r, site.Status(err))
}
