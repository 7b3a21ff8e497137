package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/store"
)

// Update asks for a new revision. What it leaves out stays as it is.
type Update struct {
	// File, Source and Snapshots are as in a Launch.
	File      string
	Source    []byte
	Snapshots map[string]string
	// Inputs replace those of their names. Null goes back to the default.
	Inputs map[string]json.RawMessage
	// Latest moves every source that follows a branch or a tag to where that is now.
	Latest bool
	// Commits, unless it is nil, are the only ones that Latest may move to, each as an Inspection names it.
	Commits []string
	// Draft is kept with a dry run, for whoever goes on from that to the update.
	Draft string
	// Run names grains to run, with all inside them, even if nothing seems to have changed.
	Run []string
	// Shell, unless it is nil, replaces the environment's variables.
	Shell map[string]string
	Consent
}

// Update makes a new revision, and runs the grains that it changes.
func (e *Engine) Update(ctx context.Context, caller Caller, ref string, update Update) (Environment, error) {
	p, err := e.proposeUpdate(ctx, caller, ref, update)
	if err != nil {
		return Environment{}, err
	}
	if update.Latest && update.Commits != nil && !allAmong(p.commits, update.Commits) {
		return Environment{}, &MovedError{p.commits}
	}
	return e.carryOut(ctx, caller, p, update.Consent)
}

// MovedError is an ErrStale: the latest commits are not those that the caller was shown.
type MovedError struct{ Commits []string }

func (e *MovedError) Error() string { return e.Unwrap().Error() }

// Unwrap returns a *StaleError that lists the commits.
func (e *MovedError) Unwrap() error {
	stale := &StaleError{What: "the code"}
	for _, commit := range e.Commits {
		stale.Edits = append(stale.Edits, Edit{Summary: "the latest is now " + commit})
	}
	return stale
}

func allAmong(names, allowed []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(allowed, name) })
}

// readToChange passes the owner, or an admin, of an environment that is at rest.
func (e *Engine) readToChange(ctx context.Context, caller Caller, ref string) (f facts, contents spaceContents, err error) {
	if f, contents, err = e.readAsOwner(ctx, caller, ref); err != nil {
		return f, contents, err
	}
	return f, contents, e.checkChangeable(ctx, caller, f.env)
}

func (e *Engine) readAsOwner(ctx context.Context, caller Caller, ref string) (f facts, contents spaceContents, err error) {
	if err := caller.Need(Member); err != nil {
		return f, contents, err
	}
	if f, contents, err = e.readFactsAndSpace(ctx, byRef(caller, ref)); err != nil {
		return f, contents, err
	}
	return f, contents, caller.needOwnerOr(Admin, f.env)
}

func (e *Engine) checkChangeable(ctx context.Context, caller Caller, env *store.Environment) error {
	stale := e.store.Read(ctx, func(tx *store.Tx) error { return checkRevision(tx, caller, env) })
	return cmp.Or(stale, forCaller(env.State.CheckAtRest()))
}

func (e *Engine) proposeUpdate(ctx context.Context, caller Caller, ref string, update Update) (*proposal, error) {
	if err := cmp.Or(e.checkFiles(ctx, caller, update), inField("shell", checkShell(update.Shell))); err != nil {
		return nil, err
	}
	f, contents, err := e.readToChange(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	p := &proposal{change: lifecycle.Update, number: f.env.Revision + 1, shell: update.Shell}
	for _, name := range update.Run {
		if _, err := findInstance(f.env, name); err != nil {
			return nil, inField("run", err)
		}
		for _, in := range f.graph.Within(name) {
			if in.HoldsResources() {
				p.forced = append(p.forced, in.Name)
			}
		}
	}
	err = e.store.Read(ctx, func(tx *store.Tx) error {
		old, err := tx.Shell(f.env.ID)
		p.forced = append(p.forced, unsettledBy(&f.env.State, old, update.Shell)...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, e.reviseProposal(ctx, caller, f, contents, p, update)
}

// checkFiles passes a developer who has uploaded the snapshots, or anybody who brings no files.
func (e *Engine) checkFiles(ctx context.Context, caller Caller, update Update) error {
	if update.File == "" && len(update.Snapshots) == 0 {
		return nil
	}
	_, err := readAs(ctx, e, caller, Developer, func(tx *store.Tx) (bool, error) { return true, checkUploads(tx, caller.Space, update.Snapshots) })
	return err
}

// reviseProposal gives a proposal the revision that an update asks for, and prepares it.
func (e *Engine) reviseProposal(ctx context.Context, caller Caller, f facts, contents spaceContents, p *proposal, update Update) error {
	if update.Latest {
		if err := e.syncFollowed(ctx, f.revision, &contents); err != nil {
			return err
		}
	}
	old := f.revision
	next := store.Revision{
		File: old.File, Source: old.Source, Agent: old.Agent, Home: old.Home, Branch: old.Branch, OwnerEmail: old.OwnerEmail,
		Snapshots: merged(old.Snapshots, update.Snapshots), Pins: map[string]store.Pin{}, Lent: merged(old.Lent, nil),
		AsCatalogued: old.AsCatalogued && update.File == "" && len(update.Snapshots) == 0, Latest: update.Latest,
	}
	if update.File != "" {
		next.File, next.Source, next.Branch, next.Home = update.File, update.Source, "", store.Pin{Snapshot: update.Snapshots[""]}
	} else if update.Latest && old.Home.Commit != "" {
		if err := e.takeLatest(ctx, caller, f.env, &next); err != nil {
			return err
		}
	}
	if next.Home.Commit != "" {
		next.Pins[wantedRef{repository: next.Home.Repository}.key()] = next.Home
	}
	file, err := e.parse(next.File, next.Source)
	if err != nil {
		return failure(ErrInvalid, "%v", err)
	}
	if err := contents.changeInputs(file.Blueprint, old, &next, update.Inputs); err != nil {
		return err
	}
	fetch := e.fetcher(ctx, f.env.Space, contents.repositories)
	p.revision = next
	return e.prepareProposal(ctx, f, contents, p, func(want wantedRef) (store.Pin, error) {
		if pinned, ok := old.Pins[want.key()]; ok && (!update.Latest || want.ref.Commit != "") {
			return pinned, nil
		}
		return fetch(want)
	})
}

// syncFollowed brings up to date the connected repositories that a revision takes from their last sync.
func (e *Engine) syncFollowed(ctx context.Context, revision store.Revision, contents *spaceContents) (err error) {
	for i, repository := range contents.repositories {
		for key, pin := range revision.Pins {
			if pin.Repository != repository.Name || !parsePinKey(key).followsSync() {
				continue
			}
			if contents.repositories[i], err = e.sync(ctx, repository.ID); err != nil {
				return blameGit(err, ErrRefused, "cannot sync "+repository.Name)
			}
			break
		}
	}
	return nil
}

func (e *Engine) takeLatest(ctx context.Context, caller Caller, env *store.Environment, next *store.Revision) error {
	found, err := e.findEntry(ctx, caller, BlueprintRef{Name: env.Blueprint, Repository: next.Home.Repository, Branch: next.Branch})
	if err != nil {
		return err
	}
	next.File, next.Source, next.Home = found.Path, found.Text, found.at
	file, err := e.parse(next.File, next.Source)
	if err != nil {
		return failure(ErrInvalid, "%v", err)
	}
	return checkOffered(caller, env.Blueprint, file, limitsOf(file.Blueprint, found.policy))
}

// changeInputs keeps the answers that were given, and the agents that were chosen. Any other input follows its default.
func (s spaceContents) changeInputs(parsed *blueprint.Blueprint, old store.Revision, next *store.Revision, changes map[string]json.RawMessage) (err error) {
	if changes, err = readAnswers(parsed, changes, old.Inputs); err != nil {
		return err
	}
	given := map[string]json.RawMessage{}
	for _, input := range parsed.Inputs {
		if keepsAnswer(old, input) {
			given[input.Name] = old.Inputs[input.Name].JSON
		}
	}
	maps.Copy(given, changes)
	if next.Inputs, err = s.resolveInputs(parsed, Launch{Inputs: given, Agent: next.Agent}); err != nil {
		return err
	}
	// An edit of the blueprint does not bring to light what was given as a secret.
	next.Inputs, next.Given = markSecrets(next.Inputs, newMask(sensitiveValues(old.Inputs))), answered(given)
	return nil
}

func keepsAnswer(old store.Revision, input blueprint.Input) bool {
	_, had := old.Inputs[input.Name]
	return had && (slices.Contains(old.Given, input.Name) || input.Type == blueprint.InputAgent)
}

func answered(inputs map[string]json.RawMessage) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(inputs)), func(name string) bool { return string(inputs[name]) == "null" })
}

// summarizeRevision says what a revision changes, and names no value.
func summarizeRevision(old, next store.Revision) string {
	var parts, inputs []string
	for _, name := range slices.Sorted(maps.Keys(next.Inputs)) {
		if !sameJSON(old.Inputs[name].JSON, next.Inputs[name].JSON) {
			inputs = append(inputs, name)
		}
	}
	if len(inputs) > 0 {
		parts = append(parts, "inputs "+strings.Join(inputs, ", "))
	}
	if !slices.Equal(old.Source, next.Source) || !maps.Equal(old.Snapshots, next.Snapshots) {
		parts = append(parts, "files of "+next.File)
	}
	parts = append(parts, newCommits(old, next)...)
	if !sameParams(old, next) {
		parts = append(parts, "parameters")
	}
	if next.Latest && len(parts) == 0 {
		parts = append(parts, "the latest code")
	}
	return cmp.Or(strings.Join(parts, "; "), "nothing new")
}

func newCommits(old, next store.Revision) (commits []string) {
	for _, key := range slices.Sorted(maps.Keys(next.Pins)) {
		if pin := next.Pins[key]; pin.Commit != old.Pins[key].Commit {
			commits = append(commits, NameCommit(pin.Repository, pin.Commit))
		}
	}
	return slices.Compact(commits)
}

// NameCommit is how a commit is shown, and how an Update names it.
func NameCommit(repository, commit string) string {
	return fmt.Sprintf("%s at %.12s", repository, commit)
}

func sameParams(a, b store.Revision) bool {
	return maps.EqualFunc(a.Read.Params, b.Read.Params, sameJSON)
}
