package torque

import (
	"time"

	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/envs"
)

// teardownTimeout is less than the two minutes that the Terraform provider gives a request.
const teardownTimeout = 100 * time.Second

// awaitTeardowns waits for the ending environments that block a request. The Terraform provider assumes that an
// environment is gone as soon as it has asked to end it. After the timeout, the engine reports the conflict.
func (c call) awaitTeardowns(blocks func(envs.Summary) bool) error {
	const ending = "ending"
	deadline := time.Now().Add(teardownTimeout)
	found, err := c.engine.Envs.Summaries(c.ctx, c.caller, envs.Filter{Statuses: []string{ending}}, "", maxCount)
	for _, summary := range found.Items {
		env := envs.Environment{Status: summary.Status}
		for err == nil && blocks(summary) && env.Status == ending && time.Now().Before(deadline) {
			env, err = c.engine.Envs.Watch(c.ctx, c.caller, summary.ID, env.Sequence, time.Until(deadline))
		}
	}
	return err
}

// awaitReplaced waits for the teardowns that must finish to free a launch's name, or a slot under the blueprint's
// limit.
func (c call) awaitReplaced(launch envs.Launch) error {
	// The launch reports a blueprint that cannot be read.
	found, _ := c.engine.Catalog.Blueprint(c.ctx, c.caller, catalog.BlueprintRef{Name: launch.Blueprint, Repository: launch.Repository})
	full := found.MaxEnvironments > 0 && found.LiveEnvironments >= found.MaxEnvironments
	return c.awaitTeardowns(func(env envs.Summary) bool {
		return env.Name == launch.Name || full && env.Blueprint == launch.Blueprint
	})
}
