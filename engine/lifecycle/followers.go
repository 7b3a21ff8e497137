package lifecycle

import (
	"time"

	"github.com/torq-env/torq/grain"
)

// Followers names the instances that are next to be rendered, and next to be destroyed, if all that
// Terraform is now doing succeeds. It foresees nothing in an update, where few have to run.
func Followers(env Environment, now time.Time) (deploy, destroy []string) {
	if env.Round.Change != "" && env.EndMode == "" {
		return nil, nil
	}
	env = env.Clone()
	for i := range env.Instances {
		in := &env.Instances[i]
		action := in.Run.Action
		applies := action == grain.Apply || action == grain.Destroy || action == grain.Deploy && !in.Gated
		if applies && in.Run.Claimed() && !in.Scripted {
			in.Run.Applying, in.Owned = true, true
			in.Finish(grain.Result{Outcome: grain.Succeeded}, "")
		}
	}
	decision := Decide(env, now)
	for _, in := range decision.Next.Instances {
		if in.Run.Action == grain.Destroy && in.Run.ID == "" {
			destroy = append(destroy, in.Name)
		}
	}
	return decision.Render, destroy
}
