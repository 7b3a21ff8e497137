package client_test

import (
	"bytes"
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/grain/source"
)

const gated = `spec_version: 2
grains:
  app: {kind: shell, spec: {auto-approve: false, activities: {deploy: {commands: ["true"]}}}}`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inNewSpace returns a client, and a function that launches an environment that waits for approval.
func inNewSpace(t *testing.T) (*client.Client, func() wire.Environment) {
	space := strings.ToLower(rand.Text())
	torq, err := client.New(client.Config{URL: os.Getenv("TORQ_URL"), Token: os.Getenv("TORQ_TOKEN"), Space: space})
	check(t, err)
	_, err = torq.CreateSpace(t.Context(), wire.SpaceRequest{Name: space})
	check(t, err)
	var archive bytes.Buffer
	digest, err := source.Pack(t.Context(), "testdata", &archive)
	check(t, err)
	check(t, torq.UploadSnapshot(t.Context(), digest, &archive))
	return torq, func() wire.Environment {
		env, err := torq.Start(t.Context(), wire.LaunchRequest{
			Blueprint: "gated", File: &wire.BlueprintFile{Path: "gated.yaml", Content: []byte(gated), Snapshot: digest},
		})
		check(t, err)
		return env
	}
}

func TestAListReadsEveryPageOrStopsAtItsLimit(t *testing.T) {
	torq, launch := inNewSpace(t)
	for range 103 {
		launch()
	}
	for limit, want := range map[int]int{0: 103, 1: 1, 100: 100, 102: 102, 500: 103} {
		listed, err := torq.Environments(t.Context(), wire.ListEnvironmentsParams{Limit: limit})
		check(t, err)
		ids := map[string]bool{}
		for _, env := range listed {
			ids[env.ID] = true
		}
		if len(listed) != want || len(ids) != want {
			t.Errorf("limit %d: got %d environments, %d of them distinct; want %d", limit, len(listed), len(ids), want)
		}
	}
}

func TestAGrainIsInTheInboxAndThenHasARun(t *testing.T) {
	torq, launch := inNewSpace(t)
	awaitWhile := func(env wire.Environment, statuses ...wire.EnvironmentStatus) wire.Environment {
		for slices.Contains(statuses, env.Status) {
			var err error
			env, err = torq.Watch(t.Context(), env)
			check(t, err)
		}
		return env
	}
	env := awaitWhile(launch(), wire.Launching)
	if inbox, err := torq.Inbox(t.Context()); err != nil || len(inbox.Items) != 1 || inbox.Items[0].Grain != "app" {
		t.Fatalf("the inbox is %+v, %v", inbox, err)
	}
	env, err := torq.Approve(t.Context(), env.ID, "app", wire.Verdict{})
	check(t, err)
	awaitWhile(env, wire.Launching, wire.AwaitingApproval)
	if runs, err := torq.Runs(t.Context(), env.ID, "app"); err != nil || len(runs) != 1 {
		t.Errorf("the runs are %+v, %v", runs, err)
	}
}
