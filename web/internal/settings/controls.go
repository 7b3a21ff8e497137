package settings

import (
	"github.com/a-h/templ"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

// keepHint goes with a secret that is stored.
const keepHint = "Leave it empty to keep the present one."

// control draws a part of an editor's form.
type control func(ui.Form) templ.Component

func newControl(draw func(ui.Form, ui.Field) templ.Component, field ui.Field) control {
	return func(form ui.Form) templ.Component { return draw(form, field) }
}

func line(name, label, hint string, preset ...string) control {
	return newControl(ui.Input, ui.Field{Name: name, Label: label, Hint: hint, Default: preset})
}

func required(name, label, hint string, preset ...string) control {
	return newControl(ui.Input, ui.Field{Name: name, Label: label, Hint: hint, Default: preset, Required: true})
}

func masked(name, label, hint string) control {
	return newControl(ui.Input, ui.Field{
		Name: name, Label: label, Hint: hint, Type: "password", Attrs: templ.Attributes{"autocomplete": "new-password"},
	})
}

func lines(name, label, hint string, preset ...string) control {
	return newControl(ui.TextArea, ui.Field{Name: name, Label: label, Hint: hint, Default: preset})
}

// secretLines are not written back into a form that was refused.
func secretLines(name, label, hint string) control {
	return newControl(ui.TextArea, ui.Field{Name: name, Label: label, Hint: hint, Type: "password"})
}

func checkbox(name, label, hint string, preset ...string) control {
	return newControl(ui.Checkbox, ui.Field{Name: name, Label: label, Hint: hint, Default: preset})
}

// ticked is a checkbox's preset.
func ticked(on bool) []string {
	if on {
		return []string{"true"}
	}
	return nil
}

// removable offers to take away values that the form cannot show.
func removable(label string, names []ui.Option) control {
	if len(names) == 0 {
		return nothing
	}
	return newControl(ui.Choices, ui.Field{Name: "clear", Label: label, Type: "checkbox", Options: names})
}

func nothing(ui.Form) templ.Component { return templ.NopComponent }

func radios(name, label, hint, preset string, values ...string) control {
	return newControl(ui.Choices, ui.Field{Name: name, Label: label, Hint: hint, Default: []string{preset}, Options: ui.Options(values...)})
}

func roleChoice(label string, preset access.Role) control {
	const hint = "A viewer reads. A member launches what is published. A developer launches anything, and approves. An admin manages settings."
	return radios("role", label, hint, string(preset), string(access.Viewer), string(access.Member), string(access.Developer), string(access.Admin))
}

// scopeChoice is for admins of all spaces only.
func scopeChoice(r *site.Request) control {
	if !isAccountAdmin(r.Caller) {
		return nothing
	}
	return checkbox("all_spaces", "In all spaces, not only in "+r.Caller.Space, "")
}
