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
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

const (
	defaultDuration = 2 * time.Hour
	longestDuration = 53 * 7 * 24 * time.Hour
	maxNameLength   = 100
)

// Launch asks for a new environment.
type Launch struct {
	// Blueprint is the blueprint's name, File what messages call it, and Source its text.
	Blueprint, File string
	Source          []byte
	// Snapshots maps a store's name to an uploaded snapshot. The blueprint's own repository is "".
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
}

// Launch checks all that can be checked, and only then creates the environment.
func (e *Engine) Launch(ctx context.Context, caller Caller, launch Launch) (Environment, error) {
	file, err := e.parse(launch.File, launch.Source)
	if err != nil {
		return Environment{}, failure(ErrInvalid, "%v", err)
	}
	parsed := file.Blueprint
	if parsed.Metadata.Blocked() {
		return Environment{}, failure(ErrRefused, "%s has the label \"blocked\" in its metadata, which forbids launching it", launch.File)
	}
	env := store.Environment{
		ID: store.NewID(), Space: caller.Space, Name: launch.Name, Blueprint: launch.Blueprint,
		Owner: caller.Name, CreatedAt: e.now(),
	}
	env.LatestExpiry = env.CreatedAt.Add(cmp.Or(parsed.MaxDuration, longestDuration))
	revision := store.Revision{File: launch.File, Source: launch.Source, Agent: launch.Agent, Snapshots: launch.Snapshots}
	var inputsErr, expiryErr error
	revision.Inputs, inputsErr = e.resolveInputs(parsed, launch)
	env.State.ExpiresAt, expiryErr = expiry(parsed, launch, env.CreatedAt)
	if err := errors.Join(inputsErr, expiryErr, checkName(launch.Name), checkShell(launch.Shell)); err != nil {
		return Environment{}, failure(ErrInvalid, "%v", err)
	}
	if env.Name == "" {
		env.Name = defaultName(launch.Blueprint, env.ID)
	}
	instances, err := e.preview(ctx, &env, &revision)
	if err != nil {
		return Environment{}, err
	}

	create := func(tx *store.Tx) (string, error) {
		if err := checkSpace(tx, caller.Space); err != nil {
			return "", err
		}
		if id, _ := tx.FindEnvironment(env.Space, env.Name); id == env.Name {
			return "", failure(ErrRefused, "%q is the id of another environment; choose another name", env.Name)
		}
		return env.ID, tx.CreateEnvironment(env, revision, instances, launch.Shell)
	}
	_, err = e.change(ctx, create, func(ev event) error {
		return ev.record(caller.Name, string(lifecycle.Launching), "", "from "+launch.File)
	})
	switch {
	case errors.Is(err, store.ErrNameTaken) && launch.Name == "":
		return e.Launch(ctx, caller, launch)
	case errors.Is(err, store.ErrNameTaken):
		return Environment{}, failure(ErrRefused, "an environment named %q already exists; end it, or choose another name", env.Name)
	case err != nil:
		return Environment{}, err
	}
	return e.Environment(context.WithoutCancel(ctx), caller, env.ID)
}

// preview lays out the instances and finds the mistakes that need no grain to have run. It gives
// the revision its labels and warnings.
func (e *Engine) preview(ctx context.Context, env *store.Environment, revision *store.Revision) ([]store.NewInstance, error) {
	for _, digest := range revision.Snapshots {
		if _, err := e.snapshotIndex(ctx, digest); err != nil {
			return nil, err
		}
	}
	top, err := e.topLevel(env, *revision)
	if err != nil {
		return nil, err
	}
	laidOut, layoutErr := layOut(ctx, top)
	revision.Warnings = laidOut.warnings
	revision.Labels, err = top.file.RenderLabels(top.scope)
	if err := errors.Join(layoutErr, err); err != nil {
		return nil, failure(ErrInvalid, "%s", newMask(sensitiveValues(revision.Inputs)).Hide(err.Error()))
	}
	return laidOut.instances, nil
}

func (e *Engine) resolveInputs(parsed *blueprint.Blueprint, launch Launch) (map[string]grain.Value, error) {
	given := map[string]json.RawMessage{}
	if launch.Agent != "" {
		if err := e.checkAgent(launch.Agent); err != nil {
			return nil, err
		}
		for _, input := range parsed.Inputs {
			if input.Type == blueprint.InputAgent {
				given[input.Name], _ = json.Marshal(launch.Agent)
			}
		}
	}
	maps.Copy(given, launch.Inputs)
	resolved, err := parsed.ResolveInputs(given, e.config.Agents)
	if err != nil {
		return nil, err
	}
	inputs := convertValues[grain.Value](resolved)
	return markSecrets(inputs, newMask(sensitiveValues(inputs))), nil
}

func (e *Engine) checkAgent(name string) error {
	if slices.Contains(e.config.Agents, name) {
		return nil
	}
	return fmt.Errorf("unknown agent %q; this server has: %s (--agent runs every grain on one of them)",
		name, cmp.Or(strings.Join(e.config.Agents, ", "), "none"))
}

func expiry(parsed *blueprint.Blueprint, launch Launch, now time.Time) (time.Time, error) {
	longest := cmp.Or(parsed.MaxDuration, longestDuration)
	switch {
	case launch.NoExpiry && launch.Duration != "":
		return time.Time{}, errors.New("give a duration or no expiry, not both")
	case launch.NoExpiry && parsed.MaxDuration > 0:
		return time.Time{}, fmt.Errorf("the blueprint allows %s at most, so the environment must expire", blueprint.FormatDuration(longest))
	case launch.NoExpiry:
		return time.Time{}, nil
	case launch.Duration == "":
		return now.Add(min(cmp.Or(parsed.DefaultDuration, defaultDuration), longest)), nil
	}
	duration, err := blueprint.ParseDuration(launch.Duration)
	if err == nil && duration > longest {
		err = fmt.Errorf("the blueprint allows %s at most; ask for less than %s", blueprint.FormatDuration(longest), launch.Duration)
	}
	return now.Add(duration), err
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

func checkSpace(tx *store.Tx, space string) error {
	exists, err := tx.HasSpace(space)
	if err == nil && !exists {
		return failure(ErrNotFound, "there is no space %q; check --space and TORQ_SPACE", space)
	}
	return err
}
