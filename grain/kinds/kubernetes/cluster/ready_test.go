package cluster_test

import (
	"fmt"
	"testing"

	"github.com/torq-env/torq/grain/kinds/kubernetes/cluster"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
)

func TestReadiness(t *testing.T) {
	const seen = "observedGeneration: 2, "
	for _, c := range []struct {
		kind, spec, status, why string
		failed                  bool
	}{
		{"ConfigMap", "", "", "", false},
		{"Service", "type: LoadBalancer", "", "", false},
		{"Deployment", "", "", "its controller has not seen its newest version", false},
		{"Deployment", "", "observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1", "its controller has not seen its newest version", false},
		{"Deployment", "", seen + "replicas: 1, updatedReplicas: 1, availableReplicas: 1", "", false},
		{"Deployment", "replicas: 0", seen, "", false},
		{"Deployment", "paused: true", seen, "", false},
		{"Deployment", "replicas: 2", seen + "replicas: 2, updatedReplicas: 2, availableReplicas: 1", "1 of 2 replicas are ready", false},
		{"Deployment", "replicas: 2", seen + "replicas: 3, updatedReplicas: 1, availableReplicas: 2", "1 of 2 replicas are updated", false},
		// The one that is available is the old one.
		{"Deployment", "", seen + "replicas: 2, updatedReplicas: 1, availableReplicas: 1", "1 old replicas have yet to stop", false},
		{"Deployment", "", seen + "conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]", "0 of 1 replicas are ready", true},
		{"StatefulSet", "replicas: 3", seen + "readyReplicas: 3, updatedReplicas: 2", "2 of 3 replicas are updated", false},
		{"StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}", seen + "readyReplicas: 3, updatedReplicas: 2", "", false},
		{"StatefulSet", "updateStrategy: {type: OnDelete}", seen + "readyReplicas: 1", "", false},
		{"DaemonSet", "", seen + "desiredNumberScheduled: 0", "", false},
		{"DaemonSet", "", seen + "desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1", "1 of 2 replicas are ready", false},
		{"Job", "", "active: 1", "it has not completed", false},
		{"Job", "suspend: true", "", "", false},
		{"Job", "", "conditions: [{type: Complete, status: 'True'}]", "", false},
		{"Job", "", "conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded, message: too long}]", "it failed: DeadlineExceeded: too long", true},
		{"Pod", "", "phase: Running, conditions: [{type: Ready, status: 'False'}]", "its phase is Running", false},
		{"Pod", "", "phase: Succeeded", "", false},
		{"Pod", "", "phase: Failed", "its phase is Failed", true},
		{"CustomResourceDefinition", "", "", "it is not established", false},
		{"Widget", "", "", "", false},
		{"Widget", "", "observedGeneration: 1", "its controller has not seen its newest version", false},
		{"Widget", "", "conditions: [{type: Ready, status: 'False', reason: Issuing}]", "it is not ready: Issuing", false},
		{"Widget", "", "conditions: [{type: Stalled, status: 'True', message: no such issuer}]", "no such issuer", true},
	} {
		text := fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: a, generation: 2}\nspec: {%s}\nstatus: {%s}", c.kind, c.spec, c.status)
		objects, err := manifest.Read([]byte(text))
		if err != nil {
			t.Fatal(err)
		} else if got := cluster.ReadinessOf(objects[0]); got != (cluster.Readiness{Why: c.why, Failed: c.failed}) {
			t.Errorf("%s\ngot %+v, want %q, failed: %t", text, got, c.why, c.failed)
		}
	}
}

func TestIdentity(t *testing.T) {
	first := cluster.Identity{UID: "1", Server: "https://10.0.0.1", Authority: "a"}
	for other, same := range map[cluster.Identity]bool{
		{UID: "1", Server: "https://elsewhere.test"}:           true,
		{UID: "2", Server: "https://10.0.0.1", Authority: "a"}: false,
		{Server: "https://10.0.0.1", Authority: "a"}:           true,
		{Server: "https://10.0.0.1", Authority: "b"}:           false,
	} {
		if first.Is(other) != same {
			t.Errorf("%+v is taken to be the same cluster: %t", other, !same)
		}
	}
}
