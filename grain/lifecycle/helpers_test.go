package lifecycle

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
)

// TestMain fixes rapid's seed, so that a failure repeats. To search further, pass -rapid.seed=0
// and a larger -rapid.checks.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.steps": "80", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

var (
	now            = time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
	earlier        = now.Add(-time.Minute)
	soon, later    = now.Add(time.Minute), now.Add(time.Hour)
	waitingRun     = Run{ID: "r", Action: grain.Deploy}
	planningRun    = Run{ID: "r", Action: grain.Deploy, LeaseUntil: soon, Deadline: later}
	applyingRun    = Run{ID: "r", Action: grain.Deploy, Applying: true, LeaseUntil: soon, Deadline: later}
	silentPlanning = Run{ID: "r", Action: grain.Deploy, LeaseUntil: now, Deadline: later}
	silentApplying = Run{ID: "r", Action: grain.Deploy, Applying: true, LeaseUntil: now, Deadline: later}
)

// at makes a rendered instance. One that is deployed owns its state.
func at(status GrainStatus, name string, dependsOn ...string) Instance {
	return Instance{Name: name, DependsOn: dependsOn, Traits: terraform.Terraform.Traits(), Status: status, Rendered: true, Owned: status == GrainDeployed}
}

func (in Instance) with(change func(*Instance)) Instance {
	change(&in)
	return in
}

func (in Instance) in(run Run) Instance {
	in.Run, in.Owned = run, in.Owned || run.Applying
	return in
}

func (r Run) doing(action grain.Action) Run {
	r.Action = action
	return r
}

func launching(instances ...Instance) Environment {
	return Environment{Status: Launching, Instances: instances}
}

func ending(mode EndMode, instances ...Instance) Environment {
	return Environment{Status: Ending, EndMode: mode, Instances: instances}
}

func (e Environment) with(change func(*Environment)) Environment {
	e = e.Clone()
	change(&e)
	return e
}

// summary reads like "launching: a=deployed b=queued/deploy". A run that is told to stop gets a "!".
func summary(env Environment) string {
	var text strings.Builder
	text.WriteString(string(env.Status) + ":")
	for _, in := range env.Instances {
		text.WriteString(" " + in.Name + "=" + string(in.Status))
		if in.Run.Open() {
			text.WriteString("/" + string(in.Run.Action))
		}
		if in.Run.Cancel {
			text.WriteString("!")
		}
	}
	return text.String()
}

func reasons(env Environment) string {
	all := []string{env.Reason}
	for _, in := range env.Instances {
		all = append(all, in.Reason)
	}
	return strings.Join(all, " | ")
}
