package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
)

// Readiness is zero for an object that is ready.
type Readiness struct {
	// Why says what the object lacks.
	Why string
	// Failed is true if waiting will not help.
	Failed bool
}

func waiting(format string, args ...any) Readiness {
	return Readiness{Why: fmt.Sprintf(format, args...)}
}

// ReadinessOf goes by the rules of `kubectl rollout status` for workloads, and by the usual conditions for a custom
// resource. A claim does not count, since it may be bound only once a pod uses it, and that pod then counts.
func ReadinessOf(o manifest.Object) Readiness {
	kind, status := o.Ref().Type(), o.Get("status")
	count := func(field string) int64 { return status.Get(field).Int() }
	wanted := int64(1)
	if replicas := o.Get("spec.replicas"); replicas.Exists() {
		wanted = replicas.Int()
	}
	_, isWorkload := rolloutFields[kind]
	if seen := status.Get("observedGeneration"); (isWorkload || seen.Type == gjson.Number) && seen.Int() < o.Get("metadata.generation").Int() && kind != "Pod" {
		return waiting("its controller has not seen its newest version")
	}
	switch kind {
	case "Deployment":
		r := rollout(o, wanted, wanted)
		if r.Why == "" && count("replicas") > count("updatedReplicas") {
			r = waiting("%d old replicas have yet to stop", count("replicas")-count("updatedReplicas"))
		}
		r.Failed = r.Why != "" && condition(o, "Progressing").Get("reason").Str == "ProgressDeadlineExceeded"
		return unless(o.Get("spec.paused").Bool(), r)
	case "StatefulSet":
		return rollout(o, wanted, wanted-o.Get("spec.updateStrategy.rollingUpdate.partition").Int())
	case "DaemonSet":
		return rollout(o, count("desiredNumberScheduled"), count("desiredNumberScheduled"))
	case "ReplicaSet", "ReplicationController":
		return rollout(o, wanted, 0)
	case "Job":
		if holds(o, "Failed") {
			return Readiness{"it failed: " + describe(condition(o, "Failed")), true}
		}
		return unless(holds(o, "Complete") || o.Get("spec.suspend").Bool(), waiting("it has not completed"))
	case "Pod":
		phase := status.Get("phase").Str
		return unless(phase == "Succeeded" || holds(o, "Ready"), Readiness{"its phase is " + phase, phase == "Failed"})
	case manifest.Definition:
		if names := condition(o, "NamesAccepted"); names.Get("status").Str == "False" {
			return Readiness{describe(names), true}
		}
		return unless(holds(o, "Established"), waiting("it is not established"))
	}
	switch ready := condition(o, "Ready"); {
	case holds(o, "Stalled"):
		return Readiness{describe(condition(o, "Stalled")), true}
	case holds(o, "Reconciling"):
		return waiting("%s", describe(condition(o, "Reconciling")))
	case ready.Exists() && !holds(o, "Ready"):
		return waiting("it is not ready: %s", describe(ready))
	}
	return Readiness{}
}

// rolloutFields name, for each workload, the counts in its status of the pods that are updated and that are ready.
var rolloutFields = map[string]struct{ updated, ready string }{
	"Deployment":            {"updatedReplicas", "availableReplicas"},
	"StatefulSet":           {"updatedReplicas", "readyReplicas"},
	"DaemonSet":             {"updatedNumberScheduled", "numberAvailable"},
	"ReplicaSet":            {"replicas", "readyReplicas"},
	"ReplicationController": {"replicas", "readyReplicas"},
}

func rollout(o manifest.Object, wanted, toUpdate int64) Readiness {
	fields := rolloutFields[o.Ref().Type()]
	updated, ready := o.Get("status."+fields.updated).Int(), o.Get("status."+fields.ready).Int()
	if ready < wanted {
		return waiting("%d of %d replicas are ready", ready, wanted)
	}
	return unless(updated >= toUpdate || o.Get("spec.updateStrategy.type").Str == "OnDelete", waiting("%d of %d replicas are updated", updated, toUpdate))
}

func unless(ready bool, otherwise Readiness) Readiness {
	if ready {
		return Readiness{}
	}
	return otherwise
}

func condition(o manifest.Object, name string) gjson.Result {
	return o.Get(`status.conditions.#(type=="` + name + `")`)
}

func holds(o manifest.Object, name string) bool {
	return condition(o, name).Get("status").Str == "True"
}

// describe joins the reason and the message of a condition, an event or a container's state.
func describe(r gjson.Result) string {
	return cmp.Or(strings.Trim(r.Get("reason").Str+": "+strings.TrimSpace(r.Get("message").Str), ": "), "no reason is given")
}

// Explain says why an object is not ready: what it lacks, and the cause that its pods or its events show. It gives what
// it can, since the run may not be allowed to read those.
func (c *Client) Explain(ctx context.Context, o manifest.Object) string {
	ref := o.Ref()
	text := fmt.Sprintf("%s: %s", ref, ReadinessOf(o).Why)
	if holds(o, "ReplicaFailure") {
		return text + "; " + describe(condition(o, "ReplicaFailure"))
	}
	var pods []manifest.Object
	if ref.Type() == "Pod" {
		pods = []manifest.Object{o}
	} else if selector := selectorOf(o); selector != "" {
		pods, _ = c.List(ctx, manifest.Ref{APIVersion: "v1", Kind: "Pod", Namespace: ref.Namespace}, Query{Labels: selector})
	}
	pods = slices.DeleteFunc(pods, func(pod manifest.Object) bool {
		return holds(pod, "Ready") || pod.IsTerminating() || pod.Get("status.phase").Str == "Succeeded"
	})
	if len(pods) > 0 {
		pod := slices.MaxFunc(pods, byField("metadata.creationTimestamp"))
		if cause := cmp.Or(podProblem(pod), c.lastWarning(ctx, pod)); cause != "" {
			return fmt.Sprintf("%s; pod %s: %s", text, pod.Ref().Name, cause)
		}
	}
	if warning := c.lastWarning(ctx, o); warning != "" {
		return text + "; " + warning
	}
	return text
}

func selectorOf(o manifest.Object) string {
	var terms []string
	for label, value := range o.Get("spec.selector.matchLabels").ForEach {
		terms = append(terms, label.Str+"="+value.Str)
	}
	return strings.Join(terms, ",")
}

func byField(path string) func(a, b manifest.Object) int {
	return func(a, b manifest.Object) int { return cmp.Compare(a.Get(path).Str, b.Get(path).Str) }
}

// podProblem is empty for a pod whose status shows nothing wrong.
func podProblem(pod manifest.Object) string {
	if scheduled := condition(pod, "PodScheduled"); scheduled.Get("status").Str == "False" {
		return describe(scheduled)
	}
	for _, container := range slices.Concat(pod.Get("status.initContainerStatuses").Array(), pod.Get("status.containerStatuses").Array()) {
		name, stuck := container.Get("name").Str, container.Get("state.waiting")
		var problems []string
		if reason := stuck.Get("reason").Str; reason != "" && reason != "ContainerCreating" && reason != "PodInitializing" {
			problems = append(problems, describe(stuck))
		}
		for _, ended := range []gjson.Result{container.Get("state.terminated"), container.Get("lastState.terminated")} {
			if status := ended.Get("exitCode").Int(); status != 0 {
				problems = append(problems, fmt.Sprintf("it exited with status %d (%s)", status, describe(ended)))
				break
			}
		}
		if len(problems) > 0 {
			return fmt.Sprintf("container %s: %s", name, strings.Join(problems, "; "))
		}
	}
	return ""
}

func (c *Client) lastWarning(ctx context.Context, o manifest.Object) string {
	events, _ := c.List(ctx, manifest.Ref{APIVersion: "v1", Kind: "Event", Namespace: o.Ref().Namespace}, Query{Fields: "type=Warning,involvedObject.uid=" + o.UID()})
	if len(events) == 0 {
		return ""
	}
	return describe(slices.MaxFunc(events, byField("lastTimestamp")).Get("@this"))
}
