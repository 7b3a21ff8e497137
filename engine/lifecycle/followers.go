package lifecycle

import (
	"time"

	"github.com/torq-env/torq/grain"
)

// Followers names the instances that are next to be rendered, if all that Terraform is now doing succeeds. It foresees
// only a launch: every later run begins from what an earlier one left.
func Followers(env Environment, now time.Time) []string {
	if env.Round.Change != "" || env.EndMode != "" {
		return nil
	}
	env = env.Clone()
	for i := range env.Instances {
		in := &env.Instances[i]
		applies := in.Run.Action == grain.Apply || in.Run.Action == grain.Deploy && !in.Gated
		if applies && in.Run.Claimed() && !in.Scripted {
			in.Run.Applying, in.Owned = true, true
			in.Finish(grain.Result{Outcome: grain.Succeeded}, "")
		}
	}
	return Decide(env, now).Render
}
