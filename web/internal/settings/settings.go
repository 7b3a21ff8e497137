// Package settings has the pages that manage a space. Each section is a list, with editors, which are forms on
// pages of their own, and actions, which are buttons on its rows.
package settings

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

type section struct {
	name, title, icon, about string
	// reader is the role that its list needs. Every editor needs an admin.
	reader access.Role
	// ofAccount is true where those roles are needed in all spaces.
	ofAccount bool
	// add labels the link to the editor "new".
	add     string
	list    func(*site.Request) (templ.Component, error)
	editors editors
	actions actions
}

// editors and actions are by the last part of their address.
type (
	editors map[string]func(*site.Request) (editor, error)
	actions map[string]func(r *site.Request, name string) error
)

type editor struct {
	title  string
	fields []control
	// version is that of the thing that it edits, if that exists already.
	version string
	// destroy labels the button of an editor that removes something.
	destroy string
	// save may return a secret to show.
	save func() (*secret, error)
}

// secret is shown once, in the reply to the form that made it.
type secret struct{ title, value, advice, example string }

// pages is the sections, in the order of their menu.
type pages []section

// Mount adds the pages.
func Mount(s *site.Site, local bool) {
	p := pages{repositories(), agentsSection(), parameters(), credentials(), webhooks(), members(), limits(), users(), tokens(local), audit()}
	s.Handle("GET /spaces/{space}/settings", func(r *site.Request) error { return r.Redirect(r.Path("settings", p[0].name)) })
	for _, section := range p {
		path := " /spaces/{space}/settings/" + section.name
		s.Handle("GET"+path, func(r *site.Request) error { return p.list(r, section, nil) })
		for verb, open := range section.editors {
			edit := func(r *site.Request) error { return p.edit(r, section, open) }
			s.Handle("GET"+path+"/"+verb, edit)
			s.Handle("POST"+path+"/"+verb, edit)
		}
		for verb, act := range section.actions {
			s.Handle("POST"+path+"/"+verb, func(r *site.Request) error {
				if err := act(r, r.FormValue("name")); site.Mendable(err) {
					return p.list(r, section, err)
				} else if err != nil {
					return err
				}
				return r.Redirect(r.Path("settings", section.name))
			})
		}
	}
}

func (s section) need(caller access.Caller, role access.Role) error {
	if s.ofAccount {
		caller = caller.In(access.AllSpaces)
	}
	return caller.Need(role)
}

func (p pages) show(r *site.Request, status int, s section, title string, body templ.Component) error {
	return r.Page(status, ui.Page{Title: title, Section: "settings", Styles: []string{"settings.css"}}, p.frame(s, body))
}

// list may begin with why an action was refused.
func (p pages) list(r *site.Request, s section, refused error) error {
	rows, err := s.list(r)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if refused != nil {
		status = site.Status(refused)
	}
	return p.show(r, status, s, s.title, listPage(s, ui.NewForm(nil, refused), rows))
}

func (p pages) edit(r *site.Request, s section, open func(*site.Request) (editor, error)) error {
	if err := s.need(r.Caller, access.Admin); err != nil {
		return err
	}
	e, err := open(r)
	if err != nil {
		return err
	} else if r.Method != http.MethodPost {
		return p.show(r, http.StatusOK, s, e.title, editorPage(s, e, r.URL.RequestURI(), ui.Form{}.Editing(e.version)))
	}
	var made *secret
	if err = r.RestoreSecrets(func(string) bool { return true }); err == nil {
		made, err = e.save()
	}
	switch {
	// What is not found is something that the form names.
	case site.Mendable(err) || site.Status(err) == http.StatusNotFound:
		form := r.Typed(err).Editing(e.version)
		form.Seal = r.Seal
		return p.show(r, site.Status(err), s, e.title, editorPage(s, e, r.URL.RequestURI(), form))
	case err != nil:
		return err
	case made != nil:
		return p.show(r, http.StatusOK, s, made.title, secretPage(s, *made))
	}
	return r.Redirect(r.Path("settings", s.name))
}

// subject finds what an editor's address names.
func subject[T any](r *site.Request, items []T, err error, nameOf func(T) string) (none T, _ error) {
	if err != nil {
		return none, err
	}
	name := r.URL.Query().Get("name")
	for _, item := range items {
		if nameOf(item) == name {
			return item, nil
		}
	}
	return none, status.Errorf(http.StatusNotFound, "there is nothing named %q here; it may have been removed", name)
}

// searched draws a live list of the items whose name matches the search.
func searched[T any](r *site.Request, noun string, nameOf func(T) string, draw func([]T) templ.Component) func([]T, error) (templ.Component, error) {
	return func(items []T, err error) (templ.Component, error) {
		search := r.URL.Query().Get("q")
		found := slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !ui.Matches(search, nameOf(item)) })
		rows := draw(found)
		if len(found) == 0 && len(items) > 0 {
			rows = ui.NoMatch(noun)
		}
		return searchedList(noun, len(found), rows), err
	}
}

// row names one item of a section, to its editors and actions.
type row struct {
	section, name, version string
	// allSpaces is true for an item of the account.
	allSpaces bool
	// group is true for a group's role.
	group bool
}

func (r row) id() string { return ui.RowID(r.query()) }

func (r row) query() string {
	query := url.Values{"name": {r.name}}
	if r.allSpaces {
		query.Set("all_spaces", "true")
	}
	if r.group {
		query.Set("kind", "group")
	}
	return "?" + query.Encode()
}

// scoped is the caller in all spaces, where the form or its address says so.
func scoped(r *site.Request) access.Caller {
	if r.FormValue("all_spaces") == "true" {
		return r.Caller.In(access.AllSpaces)
	}
	return r.Caller
}

func runsAccount(caller access.Caller) bool {
	return caller.In(access.AllSpaces).Role() == access.Admin
}

// typedList is never nil, which the engine would take for no change.
func typedList(r *site.Request, field string) []string {
	items := []string{}
	for item := range strings.SplitSeq(r.PostFormValue(field), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
