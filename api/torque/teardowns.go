package torque

import (
	"time"

	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/envs"
)

// teardownPatience is less than the two minutes that the Terraform provider gives a request.
const teardownPatience = 100 * time.Second

// awaitTeardowns is for the Terraform provider, which takes an environment to be gone once it has asked for its end.
// One that outlasts the wait is left for the engine to complain of.
func (c call) awaitTeardowns(inTheWay func(envs.Summary) bool) error {
	const ending = "ending"
	deadline := time.Now().Add(teardownPatience)
	found, err := c.engine.Envs.Summaries(c.ctx, c.caller, envs.Filter{Statuses: []string{ending}}, "", maxCount)
	for _, summary := range found.Items {
		env := envs.Environment{Status: summary.Status}
		for err == nil && inTheWay(summary) && env.Status == ending && time.Now().Before(deadline) {
			env, err = c.engine.Envs.Watch(c.ctx, c.caller, summary.ID, env.Sequence, time.Until(deadline))
		}
	}
	return err
}

// awaitReplaced waits for the teardowns that hold a launch's name, or its place under the blueprint's limit.
func (c call) awaitReplaced(launch envs.Launch) error {
	// The launch reports a blueprint that cannot be read.
	found, _ := c.engine.Catalog.Blueprint(c.ctx, c.caller, catalog.BlueprintRef{Name: launch.Blueprint, Repository: launch.Repository})
	full := found.MaxEnvironments > 0 && found.LiveEnvironments >= found.MaxEnvironments
	return c.awaitTeardowns(func(env envs.Summary) bool {
		return env.Name == launch.Name || full && env.Blueprint == launch.Blueprint
	})
}
