package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

const maxNameLength = 100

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

// draft is an environment that has not been created yet.
type draft struct {
	env      store.Environment
	revision store.Revision
	file     *blueprintFile
	limits   limits
	layout   *layout
	read     *reader
}

// Launch checks all that can be checked, and only then creates the environment.
func (e *Engine) Launch(ctx context.Context, caller Caller, launch Launch) (Environment, error) {
	if err := launch.checkCaller(caller); err != nil {
		return Environment{}, err
	}
	id, err := look(ctx, e, caller, Member, func(tx *store.Tx) (string, error) { return launch.findEarlier(tx, caller) })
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
	d, err := e.begin(ctx, caller, launch)
	if err == nil {
		err = e.complete(ctx, caller, launch, d)
	}
	if err != nil {
		return "", err
	}
	create := func(tx *store.Tx) (string, error) {
		if err := tx.HoldLaunches(caller.Space); err != nil {
			return "", err
		}
		if id, err := launch.findEarlier(tx, caller); id != "" || err != nil {
			return id, cmp.Or(err, errLaunchedMeanwhile)
		}
		if err := cmp.Or(checkSpace(tx, caller.Space), d.limits.checkRoom(tx, d.env)); err != nil {
			return "", err
		}
		if err := checkNotAnID(tx, d.env.Space, d.env.Name); err != nil {
			return "", err
		}
		if err := tx.CreateEnvironment(d.env, d.revision, d.layout.instances, launch.Shell); err != nil {
			return "", err
		}
		return d.env.ID, holdNames(tx, d.env, d.layout.named)
	}
	id, err := e.change(ctx, create, func(ev event) error {
		ev.scheduleDrift(d.layout.driftEvery)
		err := errors.Join(d.read.keepMemory(ev), ev.record(caller.Name, string(lifecycle.Launching), "", "from "+d.revision.Origin()))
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
		return "", nameTaken(d.env.Name)
	}
	return id, err
}

// begin finds the blueprint, and says whether the caller may launch it.
func (e *Engine) begin(ctx context.Context, caller Caller, launch Launch) (d *draft, err error) {
	d = &draft{
		env: store.Environment{ID: store.NewID(), Space: caller.Space, Name: launch.Name, Blueprint: launch.Blueprint, Owner: caller.Name, Details: launch.Details},
		revision: store.Revision{
			File: launch.File, Source: launch.Source, Agent: launch.Agent, Snapshots: launch.Snapshots,
			Pins: map[string]store.Pin{}, Lent: map[string]grain.GitAccess{}, OwnerEmail: cmp.Or(caller.Email, caller.Name),
		},
	}
	d.env.LaunchKey, d.revision.Request = launch.fingerprint(caller)
	d.revision.AsCatalogued = launch.File+launch.Branch+launch.Commit+launch.Agent == "" && len(launch.Snapshots)+len(launch.Shell) == 0
	var found entry
	if launch.File == "" {
		if found, err = e.findEntry(ctx, caller, BlueprintRef{launch.Blueprint, launch.Repository, launch.Branch, launch.Commit}); err != nil {
			return nil, err
		}
		d.env.Repository, d.revision.File, d.revision.Source = found.repository.Name, found.Path, found.Text
		// As a store too, its repository is at the commit that it was read from.
		d.revision.Home, d.revision.Branch, d.revision.Pins[wanted{repository: d.env.Repository}.key()] = found.at, launch.Branch, found.at
	} else if d.revision.Home.Snapshot = launch.Snapshots[""]; launch.Repository+launch.Branch+launch.Commit != "" {
		return nil, badField("repository", "a file is used as it is, so leave out the repository, the branch and the commit")
	}
	if d.file, err = e.parse(d.revision.File, d.revision.Source); err != nil {
		return nil, failure(ErrInvalid, "%v", err)
	}
	d.limits = limitsOf(d.file.Blueprint, found.policy)
	return d, checkOffered(caller, launch.Blueprint, d.file, d.limits)
}

func checkOffered(caller Caller, name string, file *blueprintFile, l limits) error {
	if err := caller.needTo(name+" is not published, so launching it", Developer); err != nil && !l.published {
		return err
	} else if file.Metadata.Blocked() {
		return failure(ErrRefused, "%s has the label \"blocked\" in its metadata, which forbids launching it", file.name)
	}
	return nil
}

// complete checks the request, pins the sources, lays out the instances, and finds the mistakes that
// need no grain to have run.
func (e *Engine) complete(ctx context.Context, caller Caller, launch Launch, d *draft) error {
	in, err := look(ctx, e, caller, Member, func(tx *store.Tx) (space, error) {
		if err := cmp.Or(checkUploads(tx, caller.Space, launch.Snapshots), d.limits.checkRoom(tx, d.env)); err != nil {
			return space{}, err
		}
		return e.readSpace(tx, caller.Space)
	})
	if err != nil {
		return err
	}
	var inputsErr, expiryErr error
	d.env.CreatedAt = e.now()
	d.env.LatestExpiry = d.env.CreatedAt.Add(d.limits.bound())
	d.revision.Inputs, inputsErr = in.resolveInputs(d.file.Blueprint, launch)
	d.env.State.ExpiresAt, expiryErr = d.limits.expiry(launch, d.env.CreatedAt)
	err = errors.Join(inputsErr, inField("duration", expiryErr), inField("name", checkName(launch.Name)), inField("shell", checkShell(launch.Shell)),
		checkDetails(launch.Details))
	if err != nil {
		return err
	}
	d.env.Name = cmp.Or(d.env.Name, defaultName(launch.Blueprint, d.env.ID))
	d.revision.Given, d.read = answered(launch.Inputs), newReader(in, store.Readings{}, sensitiveValues(d.revision.Inputs))
	d.layout, err = e.layOutRevision(ctx, &d.env, &d.revision, d.read, e.fetcher(ctx, caller.Space, in.repositories))
	return err
}

func checkName(name string) error {
	unfit := func(r rune) bool { return !unicode.IsPrint(r) || r == '/' }
	if utf8.RuneCountInString(name) > maxNameLength || strings.ContainsFunc(name, unfit) ||
		name != strings.TrimSpace(name) || name != strings.TrimLeft(name, ".-") {
		return fmt.Errorf("%q cannot be an environment's name; use up to %d printable characters, "+
			"with no slash, no dot or hyphen first, and no space at either end", name, maxNameLength)
	}
	return nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func defaultName(blueprintName, id string) string {
	stem := notInName.ReplaceAllString(strings.ToLower(blueprintName), "-")
	return cmp.Or(strings.Trim(stem[:min(len(stem), 40)], "-"), "env") + "-" + id[:4]
}

func checkShell(shell map[string]string) error {
	var err error
	for _, name := range slices.Sorted(maps.Keys(shell)) {
		err = errors.Join(err, grain.CheckVariable(name))
	}
	return err
}
