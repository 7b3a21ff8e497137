package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Blueprint is an entry of the catalog as callers see it.
type Blueprint struct {
	Name, Repository, Path, Commit string
	DisplayName, Description       string
	Labels                         map[string]string
	// Annotations are what clients keep with it.
	Annotations map[string]string
	HasIcon     bool
	// Valid is false if it cannot be launched, and Diagnostics then say why.
	Published, Valid bool
	Diagnostics      blueprint.Diagnostics
	// MaxDuration and MaxEnvironments are zero for no limit.
	DefaultDuration, MaxDuration      time.Duration
	MaxEnvironments, LiveEnvironments int
	// Set are the durations that an admin set. Those above are what holds, with the blueprint's own and the space's limit.
	Set SetLimits
	// Version is that of what admins set.
	Version string
	// Inputs have the choices that the space offers as their allowed values, and no sensitive default.
	Inputs  []Input
	Outputs []string
	// Grains have only their exported fields in lists.
	Grains []blueprint.Grain
	// Text and Instructions are left out of lists.
	Text, Instructions string
}

// SetLimits are zero where the blueprint's own hold.
type SetLimits struct{ DefaultDuration, MaxDuration time.Duration }

// Input is a value that is asked for at launch.
type Input struct {
	blueprint.Input
	Required bool
}

// Kinds lists the kinds of its grains, each once.
func (b Blueprint) Kinds() []string {
	kinds := []string{}
	for _, g := range b.Grains {
		if g.Kind != "" && !slices.Contains(kinds, g.Kind) {
			kinds = append(kinds, g.Kind)
		}
	}
	return kinds
}

// Blueprints lists up to limit blueprints by name: those of one repository, or with "" of all.
func (e *Engine) Blueprints(ctx context.Context, caller Caller, repository, cursor string, limit int) (Page[Blueprint], error) {
	return readAs(ctx, e, caller, Viewer, func(tx *store.Tx) (page Page[Blueprint], err error) {
		if repository != "" {
			_, err = findRepository(tx, caller.Space, repository)
		}
		contents, spaceErr := e.readSpace(tx, caller.Space)
		if err := cmp.Or(err, spaceErr, checkLimit(limit)); err != nil {
			return page, err
		}
		for listed, err := range contents.catalog(tx, repository, cursor, limit+1) {
			if err != nil {
				return page, err
			}
			holder, _ := contents.repository(listed.Repository)
			found, err := e.locateIn(tx, caller, holder, BlueprintRef{Name: listed.Name})
			if errors.Is(err, ErrNotFound) {
				continue
			} else if err != nil {
				return page, err
			} else if len(page.Items) == limit {
				last := page.Items[limit-1]
				page.Next = store.CatalogEntry{Name: last.Name, Repository: last.Repository}.Key()
				break
			}
			outline := e.outlines.of(found.BlueprintFile)
			view, err := contents.describe(tx, found, outline.Blueprint, outline.Diagnostics)
			if err != nil {
				return page, err
			}
			page.Items = append(page.Items, view)
		}
		return page, nil
	})
}

// catalog yields the blueprints past a key, of one repository or with "" of all. It reads them a batch at a time.
func (s spaceContents) catalog(tx *store.Tx, only, after string, batch int) iter.Seq2[store.CatalogEntry, error] {
	return func(yield func(store.CatalogEntry, error) bool) {
		for {
			var next []store.CatalogEntry
			for _, repository := range s.repositories {
				if only != "" && repository.Name != only {
					continue
				}
				entries, err := tx.Catalog(repository, after, batch)
				if err != nil {
					yield(store.CatalogEntry{}, err)
					return
				}
				next = append(next, entries...)
			}
			slices.SortFunc(next, func(a, b store.CatalogEntry) int { return cmp.Compare(a.Key(), b.Key()) })
			for _, entry := range next[:min(batch, len(next))] {
				if after = entry.Key(); !yield(entry, nil) {
					return
				}
			}
			if len(next) < batch {
				return
			}
		}
	}
}

// Blueprint returns one blueprint, with its text and instructions.
func (e *Engine) Blueprint(ctx context.Context, caller Caller, ref BlueprintRef) (Blueprint, error) {
	found, err := e.findEntry(ctx, caller, ref)
	if err != nil {
		return Blueprint{}, err
	}
	var contents spaceContents
	parsed, diagnostics := parseBlueprint(found.Path, found.Text)
	view, err := readAs(ctx, e, caller, Viewer, func(tx *store.Tx) (view Blueprint, err error) {
		if contents, err = e.readSpace(tx, caller.Space); err != nil {
			return view, err
		}
		// The policy is read again, so that it goes with its version.
		if found.policy, err = tx.Policy(found.repository.ID, found.Name); err == nil {
			view, err = contents.describe(tx, found, parsed, diagnostics)
		}
		return view, err
	})
	if err != nil {
		return Blueprint{}, err
	}
	// In a broken file, there is no telling what is sensitive.
	if !view.Diagnostics.HasErrors() || caller.Role().Includes(Developer) {
		view.Text = blueprint.RedactSensitive(validText(found.Text), newMask(sensitiveDefaults(parsed)).Hide)
	}
	written := parsed.RawInstructions()
	if view.Instructions = grain.Value(written.Text).Text(); written.Source.Path != "" && written.Source.URL == "" {
		view.Instructions = e.readInstructions(ctx, contents, found, written.Source)
	}
	return view, nil
}

// readInstructions gives none where they cannot be read without a fetch. They only decorate.
func (e *Engine) readInstructions(ctx context.Context, contents spaceContents, found catalogEntry, at blueprint.Source) string {
	snapshot := found.at.Snapshot
	if at.Store != "" && at.Store != found.repository.Name {
		other, _ := contents.repository(at.Store)
		snapshot = other.Head.Snapshot
	}
	text, _ := e.readFile(ctx, grain.Source{Snapshot: snapshot, Path: at.Path})
	return validText(text)
}

func (s spaceContents) describe(tx *store.Tx, found catalogEntry, parsed *blueprint.Blueprint, diagnostics blueprint.Diagnostics) (Blueprint, error) {
	limits := limitsOf(parsed, found.policy).within(s.limits)
	live, liveErr := tx.CountLiveOfBlueprint(found.repository.Space, store.CatalogEntry{Name: found.Name, Repository: found.repository.Name})
	version, versionErr := editableBlueprint.named(found.Name).version(tx, found.repository.Space)
	view := Blueprint{
		Name: found.Name, Repository: found.repository.Name, Path: found.Path, Commit: found.at.Commit,
		DisplayName: cmp.Or(found.policy.Listing.DisplayName, parsed.Metadata.DisplayName, found.Name), Description: parsed.Description, Labels: map[string]string{},
		Published: limits.published, Valid: !diagnostics.HasErrors() && len(parsed.Unsupported) == 0, Diagnostics: diagnostics,
		DefaultDuration: limits.usual, MaxDuration: limits.longest, MaxEnvironments: limits.environments, LiveEnvironments: live,
		Grains: parsed.Grains, HasIcon: parsed.Metadata.Icon.Path != "", Annotations: found.policy.Listing.Annotations,
		Set: SetLimits{found.policy.DefaultDuration, found.policy.MaxDuration}, Version: version,
	}
	for _, name := range found.policy.Listing.Labels {
		view.Labels[name] = ""
	}
	for _, label := range parsed.Metadata.Labels {
		view.Labels[label.Key] = label.Value
	}
	for _, input := range parsed.Inputs {
		view.Inputs = append(view.Inputs, s.offer(input))
	}
	for _, output := range parsed.Outputs {
		view.Outputs = append(view.Outputs, output.Name)
	}
	return view, errors.Join(liveErr, versionErr)
}

func sensitiveDefaults(parsed *blueprint.Blueprint) []json.RawMessage {
	var secrets []json.RawMessage
	for _, input := range parsed.Inputs {
		if !input.Sensitive {
			continue
		}
		if input.Default != nil {
			secrets = append(secrets, input.Default.JSON)
		}
		for _, allowed := range input.AllowedValues {
			text, _ := json.Marshal(allowed)
			secrets = append(secrets, text)
		}
	}
	return secrets
}

// BlueprintIcon returns the file that a blueprint names as its icon. It may be any file, so the caller must check that it is
// a picture.
func (e *Engine) BlueprintIcon(ctx context.Context, caller Caller, ref BlueprintRef) ([]byte, error) {
	found, err := e.findEntry(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	icon, snapshot := e.outlines.of(found.BlueprintFile).Metadata.Icon, found.at.Snapshot
	if icon.Path == "" || icon.URL != "" {
		return nil, failure(ErrNotFound, "%s has no icon in a repository of this space", ref.Name)
	}
	if icon.Store != "" && icon.Store != found.repository.Name {
		other, err := readAs(ctx, e, caller, Viewer, func(tx *store.Tx) (store.Repository, error) { return findRepository(tx, caller.Space, icon.Store) })
		if err != nil {
			return nil, err
		}
		snapshot = other.Head.Snapshot
	}
	picture, err := e.readFile(ctx, grain.Source{Snapshot: snapshot, Path: icon.Path})
	if err != nil {
		return nil, failure(ErrNotFound, "cannot read the icon of %s: %v", ref.Name, err)
	}
	return picture, nil
}
