package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	goversion "github.com/hashicorp/go-version"

	"github.com/torq-env/torq/grain/internal/process"
)

const (
	// maxTries is how many of a source's listed releases are tried, if the newer ones are missing.
	maxTries = 5
	// installTimeout ensures that even a very slow download releases the lock.
	installTimeout = 30 * time.Minute
)

// errNotServed marks a release that its source does not have, so that an older one may be tried. A failed checksum or
// signature is never marked so: tampering must not silently lead to an older version.
var errNotServed = errors.New("not available")

// installer is a source that can install one tool.
type installer interface {
	// where names the place that it looks in.
	where() string
	list(ctx context.Context) ([]string, error)
	// fetch puts a release's verified binary in dir.
	fetch(ctx context.Context, v *goversion.Version, dir string, progress progressFunc) error
}

// Ensure returns the newest installed version that meets the request, from the cache or from PATH. If there is none, it
// installs the newest matching release of the first source that has one. A pre-release is chosen only when it is named
// exactly. When no source can help, the error says what each one had, over several lines.
func (c *Cache) Ensure(ctx context.Context, r Request) (Tool, error) {
	var err error
	if r.Name, err = ParseName(string(r.Name)); err != nil {
		return Tool{}, err
	}
	w, err := parseWant(r.Constraints)
	if err != nil {
		return Tool{}, fmt.Errorf("choose a version of %s: %w", r.Name, err)
	}
	if r.PreferTested && len(w.exact) == 0 {
		if t, ok := c.ensureTested(ctx, r, w); ok {
			return t, nil
		}
	}
	return c.ensure(ctx, r, w)
}

func (c *Cache) ensure(ctx context.Context, r Request, w want) (Tool, error) {
	if len(w.exact) > 0 {
		if !w.allows(w.exact[0]) {
			return Tool{}, fmt.Errorf("choose %s: no version meets all of these; change or drop one", w.of(r.Name))
		}
		if t, ok := c.cached(r.Name, w.exact[0]); ok {
			return t, nil
		}
	}

	s := &search{cache: c, Request: r, want: w, env: newEnvironment(r.Environ)}
	earlier, _ := c.misses.Load(r.Name)
	err := s.findInstalled(ctx)
	if err == nil && !s.done() && slices.ContainsFunc(c.sources, func(source string) bool { return source != fromPath }) {
		err = c.withStage(ctx, r, func(stage string) error {
			if err := s.findInstalled(ctx); err != nil || s.done() {
				return err
			}
			// Callers that queued behind a failure share it, or each would wait for the same timeout.
			latest, _ := c.misses.Load(r.Name)
			if m, _ := latest.(*miss); latest != earlier && m.want == w.of(r.Name) && maps.Equal(m.env, s.env) {
				s.notes = m.notes
				return nil
			}
			err := s.trySources(ctx, stage)
			if err == nil && !s.done() {
				c.misses.Store(r.Name, &miss{w.of(r.Name), s.env, s.notes})
			}
			return err
		})
	}
	switch {
	case err != nil:
		return Tool{}, fmt.Errorf("get %s: %w", w.of(r.Name), err)
	case !s.done():
		return Tool{}, s.failure()
	}
	return s.chosen, nil
}

// miss is a request that no source could meet.
type miss struct {
	want  string
	env   process.Environ
	notes []string
}

// search is one call of Ensure, with notes on where it has looked.
type search struct {
	Request
	cache *Cache
	want  want
	env   process.Environ

	chosen Tool
	found  inventory
	notes  []string
}

func (s *search) done() bool { return s.chosen.Path != "" }

func (s *search) findInstalled(ctx context.Context) (err error) {
	s.found, err = s.cache.look(ctx, s.Name, s.env)
	s.chosen, _ = s.found.best(s.want)
	return err
}

func (s *search) trySources(ctx context.Context, stage string) error {
	g := s.cache.guardFor(s.env)
	for _, source := range s.cache.sources {
		var from installer
		var err error
		switch source {
		case fromConda:
			from, err = newConda(s.cache, s.Name, stage, g)
		case fromVendor:
			from, err = newVendor(s.Name, g.env, s.cache.sites)
		default:
			continue
		}
		if err != nil {
			s.notes = append(s.notes, fmt.Sprintf("%s: %v", source, err))
			continue
		}
		problems := s.installFrom(ctx, source, from, stage)
		if s.done() {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.notes = append(s.notes, fmt.Sprintf("%s (%s): %s", source, from.where(), strings.Join(problems, "; ")))
	}
	return nil
}

// installFrom installs the best release of one source, or says why not.
func (s *search) installFrom(ctx context.Context, source string, from installer, stage string) (problems []string) {
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()

	list, err := from.list(ctx)
	all := newestFirst(list)
	candidates := slices.DeleteFunc(slices.Clone(all), s.want.refuses)
	switch {
	case err != nil:
		// An exact version needs no list, and its download may still work.
		problems = append(problems, fmt.Sprintf("list versions: %v", err))
		candidates = s.want.exact[:min(1, len(s.want.exact))]
	case len(candidates) == 0:
		return []string{"nothing matches; " + s.want.nearest(all)}
	}
	for _, v := range candidates[:min(maxTries, len(candidates))] {
		if ctx.Err() != nil {
			break
		}
		err := s.install(ctx, source, from, v, stage)
		if err == nil {
			return nil
		}
		problems = append(problems, fmt.Sprintf("install %s: %v", v, err))
		if !errors.Is(err, errNotServed) {
			break
		}
	}
	return problems
}

func (s *search) install(ctx context.Context, source string, from installer, v *goversion.Version, stage string) error {
	dir, err := os.MkdirTemp(stage, "release")
	if err != nil {
		return err
	}
	step := Progress{Name: s.Name, Version: v.String(), Source: source}
	s.report(step)
	if err := from.fetch(ctx, v, dir, s.reportDownload(step)); err != nil {
		return err
	}
	s.chosen, err = s.cache.publish(s.Name, v, source, dir)
	return err
}

// failure says what each place had, and what the user can do.
func (s *search) failure() error {
	var cached, onPath []string
	for _, i := range s.found.usable {
		if i.Source == fromPath {
			onPath = append(onPath, fmt.Sprintf("%s is %s", i.Path, i.Version))
		} else {
			cached = append(cached, i.Version)
		}
	}
	lines := []string{
		fmt.Sprintf("cannot get %s; torq looked in:", s.want.of(s.Name)),
		fmt.Sprintf("the cache (%s): has %s", s.cache.dir, cmp.Or(strings.Join(cached, ", "), "none")),
	}
	advice := "Ask for a version that one of these has"
	if slices.Contains(s.cache.sources, fromPath) {
		seen := strings.Join(append(onPath, s.found.skipped...), "; ")
		lines = append(lines, "path: "+cmp.Or(seen, s.Name.binary()+" is not on PATH"))
		advice += ", or put a matching " + s.Name.binary() + " on PATH"
	}
	if s.Name.facts().layout == nil {
		advice += ". To install it, torq needs micromamba on PATH and conda in TORQ_TOOL_SOURCES"
	} else if slices.Contains(s.cache.sources, fromVendor) {
		advice += ". If a download failed, try again; behind a proxy, set HTTPS_PROXY"
	} else {
		advice += ", or add vendor to TORQ_TOOL_SOURCES"
	}
	return errors.New(strings.Join(append(lines, s.notes...), "\n  ") + "\n" + advice)
}
