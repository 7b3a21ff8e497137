package catalog

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

// changePolicy saves the limits that were changed, whichever of the form's buttons was pressed.
func changePolicy(r *site.Request, b catalog.Blueprint) error {
	changed := func(field string) *string {
		if r.PostForm.Has(field) && r.Typed(nil).Touched(field) {
			return new(r.Line(field))
		}
		return nil
	}
	change := catalog.PolicyChange{DefaultDuration: changed("default_duration"), MaxDuration: changed("max_duration")}
	if r.PostForm.Has("published") {
		change.Published = new(r.Line("published") == "true")
	}
	if typed := changed("max_environments"); typed != nil {
		most, err := strconv.Atoi(cmp.Or(*typed, "0"))
		if err != nil {
			form := ui.Form{Values: r.PostForm, Errors: map[string]string{"max_environments": "give a whole number, or nothing for no limit"}}
			return render(r, http.StatusBadRequest, details{Blueprint: b, policy: form})
		}
		change.MaxEnvironments = &most
	}
	if _, err := r.Engine.Catalog.ChangePolicy(r.Context(), r.Caller, refOf(r), change); site.IsFormError(err) {
		return render(r, site.Status(err), details{Blueprint: b, policy: r.Typed(err)})
	} else if err != nil {
		return err
	}
	return r.Redirect(addressIn(r.Caller.Space, b))
}
