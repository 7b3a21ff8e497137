package store

import (
	"errors"
	"fmt"
	"time"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
)

// ErrNameTaken reports that a live environment of the space has the name, or was launched with it.
var ErrNameTaken = errors.New("name taken")

// Environment is an environment's record.
type Environment struct {
	ID, Space, Name, Blueprint, Owner string
	// Repository is empty for a launch from a file. LaunchKey is only written.
	Repository, LaunchKey string
	Revision              int
	CreatedAt, EndedAt    time.Time
	// LatestExpiry bounds extensions.
	LatestExpiry time.Time
	// Sequence grows with every visible change.
	Sequence int64
	// FirstName is the name that it was launched with, once it has been renamed.
	FirstName string
	Details   Details
	// State may be changed, and then passed through Decide to Save.
	State lifecycle.Environment

	// saved is State as the rows have it, and instanceIDs runs parallel to its instances.
	saved       lifecycle.Environment
	instanceIDs []string
}

// InstanceID returns the id of the named instance, or "".
func (e *Environment) InstanceID(name string) string {
	for i, in := range e.saved.Instances {
		if in.Name == name {
			return e.instanceIDs[i]
		}
	}
	return ""
}

// CreateEnvironment stores env, its first revision and its instances. Of env.State it
// takes the expiry alone.
func (t *Tx) CreateEnvironment(env Environment, revision Revision, instances []NewInstance, shell map[string]string) error {
	if err := t.checkNameIsFree(env.Space, env.Name, ""); err != nil {
		return err
	}
	sealedShell, err := sealJSON(t, place{"environments.shell", env.ID}, shell)
	if err != nil {
		return err
	}
	err = t.exec(`INSERT INTO environments
		(id, space, name, blueprint, repository, launch_key, owner, revision, created_at, latest_expiry, shell, status, expires_at, details)
		VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?)`,
		env.ID, env.Space, env.Name, env.Blueprint, env.Repository, env.LaunchKey, env.Owner, toMillis(env.CreatedAt),
		toMillis(env.LatestExpiry), sealedShell, lifecycle.Launching, toMillis(env.State.ExpiresAt), document[Details]{env.Details})
	if err != nil {
		return fmt.Errorf("create environment: %w", err)
	}
	t.locked = env.ID
	if err := t.AddRevision(&env, RevisionEntry{Number: 1, At: env.CreatedAt, By: env.Owner, Kind: "launch", Summary: "from " + revision.Origin()}, revision); err != nil {
		return err
	}
	return t.AddInstances(&env, instances)
}

// LaunchedWith returns the environment that has a launch key, and its first revision.
func (t *Tx) LaunchedWith(space, key string) (string, Revision, error) {
	id, err := get[string](t, `SELECT id FROM environments WHERE space = ? AND launch_key = ? AND launch_key <> ''`, space, key)
	if err != nil {
		return "", Revision{}, err
	}
	revision, err := t.Revision(id, 1)
	return id, revision, err
}

// HasSpace reports whether the space exists.
func (t *Tx) HasSpace(name string) (bool, error) {
	return get[bool](t, `SELECT EXISTS (SELECT 1 FROM spaces WHERE name = ?)`, name)
}

// FindEnvironment resolves an id or a name to an id. Of those with one name, the live one wins, then the newest.
func (t *Tx) FindEnvironment(space, idOrName string) (string, error) {
	id, err := get[string](t, `SELECT id FROM environments WHERE space = ? AND id = ?`, space, idOrName)
	if !errors.Is(err, ErrNotFound) {
		return id, err
	}
	return get[string](t, `SELECT id FROM environments WHERE space = ? AND name = ?
		ORDER BY status = 'ended', created_at DESC LIMIT 1`, space, idOrName)
}

// Glance is the least that tells whether an environment has changed.
type Glance struct {
	Sequence int64
	Status   lifecycle.Status
}

// Glance reads one.
func (t *Tx) Glance(envID string) (Glance, error) {
	return get[Glance](t, `SELECT sequence, status FROM environments WHERE id = ?`, envID)
}

// LiveEnvironment is the least that says which environment it is and when it expires.
type LiveEnvironment struct {
	ID, Name, Status string
	ExpiresAt        time.Time
}

// LiveEnvironments lists all that have not ended, in every space, oldest first.
func (t *Tx) LiveEnvironments() ([]LiveEnvironment, error) {
	rows, err := all[struct {
		ID, Name, Status string
		ExpiresAt        millis `db:"expires_at"`
	}](t, `SELECT id, name, status, expires_at FROM environments WHERE status <> 'ended' ORDER BY created_at`)
	live := make([]LiveEnvironment, len(rows))
	for i, row := range rows {
		live[i] = LiveEnvironment{row.ID, row.Name, row.Status, row.ExpiresAt.time()}
	}
	return live, err
}

// DueEnvironments lists the ids of those whose time to be looked at has come.
func (t *Tx) DueEnvironments(now time.Time) ([]string, error) {
	return all[string](t, `SELECT id FROM environments WHERE wake_at > 0 AND wake_at <= ? ORDER BY wake_at`, toMillis(now))
}

// Shell returns the settings of the shell that launched the environment.
func (t *Tx) Shell(envID string) (map[string]string, error) {
	return getSealed[map[string]string](t, "environments", "shell", envID)
}

// SetShell replaces them.
func (t *Tx) SetShell(envID string, shell map[string]string) error {
	return setSealed(t, "environments", "shell", envID, shell)
}

// Outputs returns the blueprint's rendered outputs, or nil before there are any.
func (t *Tx) Outputs(envID string) (map[string]grain.Value, error) {
	return getSealed[map[string]grain.Value](t, "environments", "outputs", envID)
}

// SetOutputs stores them.
func (t *Tx) SetOutputs(envID string, outputs map[string]grain.Value) error {
	return setSealed(t, "environments", "outputs", envID, outputs)
}

// EnvironmentValues is what an environment shows beside its grains.
type EnvironmentValues struct {
	Outputs      map[string]grain.Value
	Shell        map[string]string
	Instructions string
}

// EnvironmentValues reads it.
func (t *Tx) EnvironmentValues(envID string) (values EnvironmentValues, err error) {
	row, err := get[struct{ Outputs, Shell, Instructions []byte }](t, `SELECT outputs, shell, instructions FROM environments WHERE id = ?`, envID)
	if err != nil {
		return values, err
	}
	err = errors.Join(
		unsealJSON(t, place{"environments.outputs", envID}, row.Outputs, &values.Outputs),
		unsealJSON(t, place{"environments.shell", envID}, row.Shell, &values.Shell),
		unsealJSON(t, place{"environments.instructions", envID}, row.Instructions, &values.Instructions),
	)
	return values, err
}

// SetInstructions stores the blueprint's rendered instructions.
func (t *Tx) SetInstructions(envID, text string) error {
	return setSealed(t, "environments", "instructions", envID, text)
}

// RandomValues returns what the environment's templates have made at random, by their keys.
func (t *Tx) RandomValues(envID string) (map[string]grain.Value, error) {
	return getSealed[map[string]grain.Value](t, "environments", "memory", envID)
}

// SetRandomValues replaces it.
func (t *Tx) SetRandomValues(envID string, memory map[string]grain.Value) error {
	return setSealed(t, "environments", "memory", envID, memory)
}

// getSealed and setSealed take the names of a table and a column, which must be constants.
func getSealed[T any](t *Tx, table, column, id string) (T, error) {
	var value T
	sealed, err := get[[]byte](t, `SELECT `+column+` FROM `+table+` WHERE id = ?`, id)
	if err != nil {
		return value, err
	}
	err = unsealJSON(t, place{table + "." + column, id}, sealed, &value)
	return value, err
}

func setSealed[T any](t *Tx, table, column, id string, value T) error {
	sealed, err := sealJSON(t, place{table + "." + column, id}, value)
	if err != nil {
		return err
	}
	return t.exec(`UPDATE `+table+` SET `+column+` = ? WHERE id = ?`, sealed, id)
}
