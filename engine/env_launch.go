package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Launch asks for a new environment.
type Launch struct {
	// Blueprint is the blueprint's name. Repository, Branch and Commit are as in a BlueprintRef.
	Blueprint, Repository, Branch, Commit string
	// File, if set, is what messages call a blueprint that is not from the catalog, and Source is its text.
	File   string
	Source []byte
	// Snapshots maps a store's name to an uploaded snapshot. A File's own repository is "".
	Snapshots map[string]string
	// Name and Duration may be empty.
	Name     string
	Duration string
	NoExpiry bool
	Inputs   map[string]json.RawMessage
	// Agent, if set, runs every grain.
	Agent string
	// Shell holds variables for all of the environment's runs.
	Shell map[string]string
	// IdempotencyKey, if set, makes a repeat of the launch give the first one's environment.
	IdempotencyKey string
	Details        Details `json:",omitzero"`
}

// pendingLaunch is an environment that has not been created yet.
type pendingLaunch struct {
	env      store.Environment
	revision store.Revision
	file     *blueprintFile
	limits   limits
	layout   *layout
	read     *spaceReader
}

// Launch checks all that can be checked, and only then creates the environment.
func (e *Engine) Launch(ctx context.Context, caller Caller, launch Launch) (Environment, error) {
	if err := launch.checkCaller(caller); err != nil {
		return Environment{}, err
	}
	id, err := readAs(ctx, e, caller, Member, func(tx *store.Tx) (string, error) { return launch.findEarlier(tx, caller) })
	if id == "" && err == nil {
		id, err = e.launch(ctx, caller, launch)
	}
	if err != nil {
		return Environment{}, err
	}
	return e.Environment(context.WithoutCancel(ctx), caller, id)
}

// checkCaller leaves to developers all that would let the launcher choose what runs, or where.
func (l Launch) checkCaller(caller Caller) error {
	switch {
	case l.File != "" || len(l.Snapshots) > 0:
		return caller.needTo("a launch from a file or a folder", Developer)
	case l.Agent != "":
		return caller.needTo("choosing the agent of every grain", Developer)
	case len(l.Shell) > 0:
		return caller.needTo("passing variables to the runs", Developer)
	}
	return caller.Need(Member)
}

var errLaunchedMeanwhile = errors.New("a launch with the same key came first")

func (e *Engine) launch(ctx context.Context, caller Caller, launch Launch) (string, error) {
	p, err := e.beginLaunch(ctx, caller, launch)
	if err == nil {
		err = e.completeLaunch(ctx, caller, launch, p)
	}
	if err != nil {
		return "", err
	}
	create := func(tx *store.Tx) (string, error) {
		if err := tx.LockLaunches(caller.Space); err != nil {
			return "", err
		}
		if id, err := launch.findEarlier(tx, caller); id != "" || err != nil {
			return id, cmp.Or(err, errLaunchedMeanwhile)
		}
		if err := cmp.Or(checkSpace(tx, caller.Space), p.limits.checkRoom(tx, p.env)); err != nil {
			return "", err
		}
		if err := cmp.Or(checkNotAnID(tx, p.env.Space, p.env.Name), bindCollaborators(tx, &p.env.Details)); err != nil {
			return "", err
		}
		if err := tx.CreateEnvironment(p.env, p.revision, p.layout.instances, launch.Shell); err != nil {
			return "", err
		}
		return p.env.ID, holdNames(tx, p.env, p.layout.named)
	}
	id, err := e.change(ctx, create, func(ev event) error {
		ev.scheduleDrift(p.layout.driftEvery)
		err := errors.Join(p.read.saveRandomValues(ev), ev.record(caller.Name, string(lifecycle.Launching), "", "from "+p.revision.Origin()))
		if with := sharedWith(launch.Details); with != "" && err == nil {
			return ev.record(caller.Name, "shared", "", "with "+with)
		}
		return err
	})
	switch {
	case errors.Is(err, errLaunchedMeanwhile):
		return id, nil
	case errors.Is(err, store.ErrNameTaken) && launch.Name == "":
		return e.launch(ctx, caller, launch)
	case errors.Is(err, store.ErrNameTaken):
		return "", nameTaken(p.env.Name)
	}
	return id, err
}

// beginLaunch finds the blueprint, and checks that the caller may launch it.
func (e *Engine) beginLaunch(ctx context.Context, caller Caller, launch Launch) (p *pendingLaunch, err error) {
	p = &pendingLaunch{
		env: store.Environment{ID: store.NewID(), Space: caller.Space, Name: launch.Name, Blueprint: launch.Blueprint, Owner: caller.Name, OwnerID: caller.ID(), Details: launch.Details},
		revision: store.Revision{
			File: launch.File, Source: launch.Source, Agent: launch.Agent, Snapshots: launch.Snapshots,
			Pins: map[string]store.Pin{}, Lent: map[string]grain.GitAccess{}, OwnerEmail: cmp.Or(caller.Email, caller.Name),
		},
	}
	p.env.LaunchKey, p.revision.Request = launch.fingerprint(caller)
	p.revision.AsCatalogued = launch.File+launch.Branch+launch.Commit+launch.Agent == "" && len(launch.Snapshots)+len(launch.Shell) == 0
	var found catalogEntry
	if launch.File == "" {
		if found, err = e.findEntry(ctx, caller, BlueprintRef{launch.Blueprint, launch.Repository, launch.Branch, launch.Commit}); err != nil {
			return nil, err
		}
		p.env.Repository, p.revision.File, p.revision.Source = found.repository.Name, found.Path, found.Text
		// As a store too, its repository is at the commit that it was read from.
		p.revision.Home, p.revision.Branch, p.revision.Pins[wantedRef{repository: p.env.Repository}.key()] = found.at, launch.Branch, found.at
	} else if p.revision.Home.Snapshot = launch.Snapshots[""]; launch.Repository+launch.Branch+launch.Commit != "" {
		return nil, badField("repository", "a file is used as it is, so leave out the repository, the branch and the commit")
	}
	if p.file, err = e.parse(p.revision.File, p.revision.Source); err != nil {
		return nil, failure(ErrInvalid, "%v", err)
	}
	p.limits = limitsOf(p.file.Blueprint, found.policy)
	return p, checkOffered(caller, launch.Blueprint, p.file, p.limits)
}

func checkOffered(caller Caller, name string, file *blueprintFile, l limits) error {
	if err := caller.needTo(name+" is not published, so launching it", Developer); err != nil && !l.published {
		return err
	} else if file.Metadata.Blocked() {
		return failure(ErrRefused, "%s has the label \"blocked\" in its metadata, which forbids launching it", file.name)
	}
	return nil
}

// completeLaunch checks the request, pins the sources, lays out the instances, and finds the mistakes that
// need no grain to have run.
func (e *Engine) completeLaunch(ctx context.Context, caller Caller, launch Launch, p *pendingLaunch) error {
	contents, err := readAs(ctx, e, caller, Member, func(tx *store.Tx) (spaceContents, error) {
		if err := cmp.Or(checkUploads(tx, caller.Space, launch.Snapshots), p.limits.checkRoom(tx, p.env)); err != nil {
			return spaceContents{}, err
		}
		return e.readSpace(tx, caller.Space)
	})
	if err != nil {
		return err
	}
	var readErr, inputsErr, expiryErr error
	p.env.CreatedAt = e.now()
	// The space's limit is read again at each extension.
	p.env.LatestExpiry = p.env.CreatedAt.Add(p.limits.bound())
	launch.Inputs, readErr = readAnswers(p.file.Blueprint, launch.Inputs, nil)
	p.revision.Inputs, inputsErr = contents.resolveInputs(p.file.Blueprint, launch)
	p.env.State.ExpiresAt, expiryErr = p.limits.within(contents.limits).expiry(launch, p.env.CreatedAt)
	err = errors.Join(readErr, inputsErr, inField("duration", expiryErr), inField("name", checkName(launch.Name)), inField("shell", checkShell(launch.Shell)),
		checkDetails(launch.Details))
	if err != nil {
		return err
	}
	p.env.Name = cmp.Or(p.env.Name, defaultName(launch.Blueprint, p.env.ID))
	p.revision.Given, p.read = answered(launch.Inputs), newSpaceReader(contents, store.CapturedSecrets{}, sensitiveValues(p.revision.Inputs))
	p.layout, err = e.layOutRevision(ctx, &p.env, &p.revision, p.read, e.fetcher(ctx, caller.Space, contents.repositories))
	return err
}

func checkShell(shell map[string]string) error {
	var err error
	for _, name := range slices.Sorted(maps.Keys(shell)) {
		err = errors.Join(err, grain.CheckVariable(name))
	}
	return err
}

// fingerprint digests the caller's key, and what they asked for under it. With no key, both are empty.
func (l Launch) fingerprint(caller Caller) (key, request string) {
	if l.IdempotencyKey == "" {
		return "", ""
	}
	// An input that is not JSON is refused later.
	asked, _ := json.Marshal(l)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(caller.Name+"\n"+l.IdempotencyKey))), fmt.Sprintf("%x", sha256.Sum256(asked))
}

// findEarlier returns the id of the environment that this launch has made already, or "".
func (l Launch) findEarlier(tx *store.Tx, caller Caller) (string, error) {
	key, request := l.fingerprint(caller)
	if key == "" {
		return "", nil
	}
	id, first, err := tx.LaunchedWith(caller.Space, key)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	} else if err == nil && first.Request != request {
		return "", failure(ErrRefused, "this Idempotency-Key launched %s, from another request; send a new key", id)
	}
	return id, err
}
