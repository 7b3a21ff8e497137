package torque

import (
	"cmp"
	"strings"

	"github.com/torq-env/torq/engine/envs"
)

type grainView struct {
	ID      string        `json:"id"`
	Name    string        `json:"name"`
	Path    string        `json:"path"`
	Kind    string        `json:"kind"`
	Sources []grainSource `json:"sources"`
	State   struct {
		Current string  `json:"current_state"`
		Drift   drift   `json:"drift"`
		Stages  []stage `json:"stages"`
	} `json:"state"`
}

type grainSource struct {
	Store        string `json:"store"`
	Commit       string `json:"commit"`
	IsLastCommit bool   `json:"is_last_commit"`
}

type drift struct {
	Deployment struct {
		Detected bool `json:"detected"`
	} `json:"deployment"`
	Asset assetDrift `json:"asset"`
}

type assetDrift struct {
	Detected bool   `json:"detected"`
	Deployed string `json:"deployed_commit_sha"`
	Latest   string `json:"latest_commit_sha"`
}

type stage struct {
	Name       string     `json:"name"`
	Activities []activity `json:"activities"`
}

type activity struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status string `json:"status"`
	Log    string `json:"log"`
}

// withoutBrackets is for the CLI, which reads a grain's name as markup, and fails on a matrix's app[a].
var withoutBrackets = strings.NewReplacer("[", "(", "]", ")")

// describeGrain gives a grain one activity, whose log is that of all its runs.
func describeGrain(env envs.Environment, g envs.Grain) grainView {
	id := activityID(env, g.Name)
	view := grainView{ID: id, Name: withoutBrackets.Replace(g.Name), Path: g.Name, Kind: g.Kind, Sources: []grainSource{}}
	latest := cmp.Or(env.NewerCommits[g.Repository], g.Commit)
	if g.Repository != "" {
		view.Sources = append(view.Sources, grainSource{g.Repository, g.Commit, latest == g.Commit})
	}
	view.State.Current = strings.ToUpper(g.Status[:1]) + strings.ReplaceAll(g.Status[1:], "_", " ")
	view.State.Drift.Deployment.Detected, view.State.Drift.Asset = g.Drifted, assetDrift{latest != g.Commit, g.Commit, latest}
	activityStatus := view.State.Current
	if g.Status == "deployed" || g.Status == "destroyed" {
		activityStatus = "Done"
	}
	view.State.Stages = []stage{{"Deploy", []activity{{id, "Apply", activityStatus, logsPath + id}}}}
	return view
}

func hasFailed(g envs.Grain) bool { return g.Status == "failed" || g.Status == "lost" }
