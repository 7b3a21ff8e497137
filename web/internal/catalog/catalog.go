// Package catalog has the pages that list a space's blueprints, show one, and launch it.
package catalog

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/samples"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

const (
	// batch is how many blueprints the engine is asked for at once.
	batch             = 100
	samplesRepository = "samples"
)

// Mount adds the pages. samplesDir is where the samples' repository is written.
func Mount(s *site.Site, samplesDir string) {
	const blueprint = "/spaces/{space}/blueprints/{name}"
	s.Handle("GET /{$}", list)
	s.Handle("GET /spaces/{space}", list)
	s.Handle("GET /spaces/{space}/catalog", list)
	s.Handle("POST /spaces/{space}/catalog/samples", func(r *site.Request) error { return addSamples(r, samplesDir) })
	s.Handle("GET "+blueprint, withBlueprint(show))
	s.Handle("POST "+blueprint, withBlueprint(launch))
	s.Handle("POST "+blueprint+"/commands", withBlueprint(showCommands))
	s.Handle("POST "+blueprint+"/policy", withBlueprint(changePolicy))
	s.Handle("GET "+blueprint+"/icon", icon)
}

// listing is the catalog as one visitor has filtered it.
type listing struct {
	all, shown   []catalog.Blueprint
	repositories []catalog.Repository
	query        url.Values
}

func list(r *site.Request) (err error) {
	if r.Caller.Space == "" {
		return r.Page(http.StatusOK, ui.Page{Title: "No space"}, noSpace())
	}
	// Live updates must stay in this space, even if another tab changes which space the home page shows.
	r.URL = &url.URL{Path: r.Path("catalog"), RawQuery: r.URL.RawQuery}
	l := listing{query: r.URL.Query()}
	if l.repositories, err = r.Engine.Catalog.Repositories(r.Context(), r.Caller); err != nil {
		return err
	}
	for cursor, more := "", true; more; more = cursor != "" {
		page, err := r.Engine.Catalog.Blueprints(r.Context(), r.Caller, "", cursor, batch)
		if err != nil {
			return err
		}
		l.all, cursor = append(l.all, page.Items...), page.Next
	}
	l.shown = slices.DeleteFunc(slices.Clone(l.all), func(b catalog.Blueprint) bool { return !matches(b, l.query) })
	slices.SortStableFunc(l.shown, func(a, b catalog.Blueprint) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(strings.ToLower(a.DisplayName), strings.ToLower(b.DisplayName)))
	})
	page := ui.Page{Title: "Catalog", Section: "catalog", Styles: []string{"catalog.css"}}
	return r.Page(http.StatusOK, page, catalogPage(l))
}

// rank puts first what most people can launch.
func rank(b catalog.Blueprint) int {
	switch {
	case !b.Valid:
		return 2
	case !b.Published:
		return 1
	}
	return 0
}

// facet is a drop-down that filters the catalog.
type facet struct {
	name, label, all string
	of               func(catalog.Blueprint) []string
}

var facets = []facet{
	{"label", "Label", "All labels", labels},
	{"kind", "Kind of grain", "All kinds", catalog.Blueprint.Kinds},
	{"repository", "Repository", "All repositories", func(b catalog.Blueprint) []string { return []string{b.Repository} }},
}

func (l listing) choices(f facet) []string {
	var values []string
	if chosen := l.query.Get(f.name); chosen != "" {
		values = append(values, chosen)
	}
	for _, b := range l.all {
		values = append(values, f.of(b)...)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func matches(b catalog.Blueprint, query url.Values) bool {
	words := []string{b.Name, b.DisplayName, b.Description}
	for _, f := range facets {
		if chosen := query.Get(f.name); chosen != "" && !slices.Contains(f.of(b), chosen) {
			return false
		}
		words = append(words, f.of(b)...)
	}
	return ui.Matches(query.Get("q"), words...)
}

func labels(b catalog.Blueprint) (texts []string) {
	for _, key := range slices.Sorted(maps.Keys(b.Labels)) {
		if value := b.Labels[key]; value != "" {
			key += ": " + value
		}
		texts = append(texts, key)
	}
	return texts
}

func addSamples(r *site.Request, dir string) error {
	if err := r.Caller.Need(access.Admin); err != nil {
		return err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := samples.WriteRepository(dir); err != nil {
		return err
	}
	address := (&url.URL{Scheme: "file", Path: dir}).String()
	if _, err = r.Engine.Catalog.AddRepository(r.Context(), r.Caller, catalog.Connection{Name: samplesRepository, URL: address}); err != nil {
		// After a double click, the repository is already there.
		connected, _ := r.Engine.Catalog.Repositories(r.Context(), r.Caller)
		if !slices.ContainsFunc(connected, func(repository catalog.Repository) bool { return repository.URL == address }) {
			return err
		}
	}
	return r.Redirect(r.Path("catalog"))
}
