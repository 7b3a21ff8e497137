package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/helm/internal/release"
	"github.com/torq-env/torq/grain/kinds/kubernetes/cluster"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
	"github.com/torq-env/torq/grain/kinds/kubernetes/session"
)

// The roles of a release's objects. They are stored.
const (
	declared   = ""
	hookRole   = "hook"
	definition = "crd"
)

// object is one that the release has, or is to have.
type object struct {
	session.Record
	// old is its text in the release, and next in the new rendering. live is what the cluster has. Each may be nil.
	old, next, live manifest.Object
	// recorded is true if it is in the ledger.
	recorded bool
	changes  []session.Change
}

// comparison is what an apply would do.
type comparison struct {
	changes []session.Change
	// records are what the grain has, and may be about to create.
	records []session.Record
	// pruned are the grain's live objects that are to go.
	pruned []manifest.Object
	// strangers has the addresses of objects in the release's record that are now somebody else's.
	strangers map[string]bool
}

// owns reports whether a live object is the release's. Helm marks those that it installs, but not its hooks or a
// chart's definitions.
func (d *driver) owns(record session.Record, live manifest.Object) bool {
	name, namespace := live.Annotation("meta.helm.sh/release-name"), live.Annotation("meta.helm.sh/release-namespace")
	marked := name == d.Release && namespace == d.Namespace
	switch {
	case live == nil || d.isForeign() || name != "" && !marked:
		return false
	case record.Role != declared:
		return true
	}
	return live.UID() == record.UID || marked && d.history.Exists()
}

func isKept(o manifest.Object) bool {
	return strings.EqualFold(strings.TrimSpace(o.Annotation("helm.sh/resource-policy")), "keep")
}

// gather lists the objects of the ledger, of the release and of the new rendering, each once.
func (d *driver) gather(ctx context.Context) (all []*object, err error) {
	byAddress := map[string]*object{}
	entry := func(ref manifest.Ref) *object {
		if byAddress[ref.String()] == nil {
			byAddress[ref.String()] = &object{Record: session.Record{Ref: ref}}
			all = append(all, byAddress[ref.String()])
		}
		return byAddress[ref.String()]
	}
	for _, record := range d.Records {
		*entry(record.Ref) = object{Record: record, recorded: true}
	}
	for i, r := range []*rendering{renderingOf(d.history.Current()), d.rendered} {
		objects, roles, err := r.objects()
		if err != nil {
			return nil, err
		}
		d.MaskSecrets(objects)
		for at, o := range objects {
			if roles[at] == hookRole && (d.flags.has("no-hooks") || o.Ref().Name == "" || !firesOn(o, "install", "upgrade", "delete")) {
				continue
			}
			// The cluster may no longer have the kind of an old object.
			if o, err = d.Place(ctx, o, objects); err != nil && i > 0 {
				return nil, err
			}
			e := entry(o.Ref())
			if e.Ref, e.Role = o.Ref(), roles[at]; i == 0 {
				e.old = o
			} else {
				e.next = o
			}
		}
	}
	return all, cluster.Each(all, func(_ int, o *object) (err error) {
		o.live, err = d.Client.Get(ctx, o.Ref)
		return err
	})
}

// firesOn reports whether a hook runs before or after one of these events.
func firesOn(o manifest.Object, events ...string) bool {
	return slices.ContainsFunc(events, func(event string) bool { return strings.Contains(o.Annotation("helm.sh/hook"), "-"+event) })
}

func (d *driver) compare(ctx context.Context) (*comparison, error) {
	c := &comparison{strangers: map[string]bool{}}
	var err error
	if d.PlansRemoval() {
		c.changes, err = d.PlanLeaving(ctx)
	} else {
		c.changes, err = d.PlanNamespace(ctx)
	}
	if err != nil {
		return nil, err
	} else if d.PlansRemoval() && d.isForeign() {
		d.Warn(d.ReleaseRef().String() + " is not the one that the grain installed, and is left as it is")
		return c, nil
	}
	all, err := d.gather(ctx)
	if err != nil {
		return nil, err
	}
	var foreign []string
	var live []manifest.Object
	for _, o := range all {
		if live = append(live, o.live); !d.judge(c, o) {
			foreign = append(foreign, o.String())
		}
	}
	if d.MaskSecrets(live); len(foreign) > 0 && !d.Adopts() {
		return nil, session.RefuseExisting(foreign)
	}
	_ = cluster.Each(all, func(_ int, o *object) error {
		o.changes = append(o.changes, d.changesOf(ctx, o)...)
		return nil
	})
	for _, o := range all {
		c.changes = append(c.changes, o.changes...)
	}
	if change, changes := d.releaseChange(all, len(c.changes) > 0); changes {
		c.changes = append(append(c.changes, change), d.hooksToRun(all)...)
	}
	return c, ctx.Err()
}

// isOurs is owns for an object that a plan has found, which the ledger may not have yet.
func (d *driver) isOurs(o *object) bool {
	return (o.recorded || o.old != nil || o.Role == declared) && d.owns(o.Record, o.live)
}

// judge records an object, or has it pruned. It is false for somebody else's that an apply would overwrite.
func (d *driver) judge(c *comparison, o *object) (allowed bool) {
	ours, wanted := d.isOurs(o), o.next != nil || d.PlansRemoval() && o.old != nil && o.Role == hookRole && firesOn(o.old, "delete")
	adopted := d.isForeign() && o.old != nil && o.live != nil
	switch {
	case o.Role == definition && !ours && o.live != nil:
		// Helm passes over a definition that exists.
		return true
	case !wanted && !ours && !adopted:
		if o.live != nil && o.old != nil && o.Role == declared {
			c.strangers[o.String()] = true
			d.Warn(o.String() + " is no longer the release's, and is left as it is")
		}
		return true
	}
	o.UID = o.live.UID()
	c.records = append(c.records, o.Record)
	if o.next == nil && o.live != nil && !isKept(o.live) && (o.Role == declared || o.Role == hookRole && d.PlansRemoval()) {
		c.pruned, o.changes = append(c.pruned, o.live), []session.Change{{Ref: o.Ref, Before: o.live}}
	}
	return ours || o.live == nil || d.PlansRemoval()
}

// changesOf compares an object's old text with its new one, and the live object with what the old text would make of it.
func (d *driver) changesOf(ctx context.Context, o *object) (changes []session.Change) {
	settled := o.old != nil && d.history.Last().Status() == release.Deployed && d.isOurs(o)
	switch {
	case o.next == nil || o.Role == hookRole || o.Role == definition && o.live != nil:
		return nil
	case o.live == nil && settledAway(o, d.Action):
		return nil
	case o.live == nil && o.old != nil && d.history.Last().Status() == release.Deployed:
		return []session.Change{{Ref: o.Ref, After: o.next, Why: "deleted outside torq"}}
	case o.live == nil:
		return []session.Change{{Ref: o.Ref, After: o.next}}
	case !settled:
		change := session.Change{Ref: o.Ref, Before: o.live, After: d.applied(ctx, o, o.next), Adopts: !d.isOurs(o)}
		if change.After == nil {
			change.After = o.next
		}
		if change.Adopts || session.Differ(change.Before, change.After) {
			changes = append(changes, change)
		}
		return changes
	}
	if session.Differ(o.old, o.next) {
		changes = append(changes, session.Change{Ref: o.Ref, Before: o.old, After: o.next})
	}
	if restored := d.applied(ctx, o, o.old); restored != nil && session.Differ(o.live, restored) {
		changes = append(changes, session.Change{Ref: o.Ref, Before: o.live, After: restored, Why: "changed outside torq"})
	}
	return changes
}

// settledAway is true of a Job that has deleted itself, which is no drift.
func settledAway(o *object, action grain.Action) bool {
	return action == grain.Drift && session.Expires(o.next)
}

// applied returns what a text would make of a live object, or nil if the server cannot say. The dry run is under a name
// of its own, so that it takes away no field that Helm has set.
func (d *driver) applied(ctx context.Context, o *object, text manifest.Object) manifest.Object {
	result, _, err := d.Client.Apply(ctx, text, cluster.ApplyOptions{Manager: "torq-plan", Force: true, DryRun: true})
	if err != nil && ctx.Err() == nil {
		d.Note("%s is not compared with the cluster: %v", o.Ref, err)
	}
	return result
}

// releaseChange is the plan's line for the release itself. changes is false if Helm need not run.
func (d *driver) releaseChange(all []*object, objectsChange bool) (change session.Change, changes bool) {
	last := d.history.Last()
	change = session.Change{Ref: d.ReleaseRef(), Adopts: d.isForeign()}
	if d.history.Exists() {
		change.Before = summary(last.Chart.Metadata, last.Version)
	}
	if d.PlansRemoval() {
		return change, change.Before != nil
	}
	change.After = summary(d.rendered.Metadata, last.Version+1)
	switch {
	case change.Before == nil, change.Adopts, last.Chart.Metadata != d.rendered.Metadata:
	case last.Status() != release.Deployed:
		change.Why = "its last revision is " + last.Status()
	case objectsChange:
		// For drift, only the objects have changed.
		return change, d.Action != grain.Drift
	case slices.ContainsFunc(all, func(o *object) bool { return o.Role == hookRole && session.Differ(o.old, o.next) }):
		change.Why = "its hooks change"
	case session.Differ(orEmpty(last.Config), orEmpty(d.rendered.Config)):
		change.Why = "its values change, but none of its objects"
	default:
		return change, false
	}
	return change, true
}

func orEmpty(values manifest.Object) manifest.Object {
	if !values.Get("@this").IsObject() {
		return manifest.Object("{}")
	}
	return values
}

func summary(chart release.Metadata, revision int) manifest.Object {
	text, _ := json.Marshal(struct {
		Chart      string `json:"chart"`
		AppVersion string `json:"appVersion,omitempty"`
		Revision   int    `json:"revision"`
	}{fmt.Sprintf("%s %s", chart.Name, chart.Version), chart.AppVersion, revision})
	return text
}

// hooksToRun lists the hooks that Helm is about to run, and new or changed ones that it would run at teardown.
func (d *driver) hooksToRun(all []*object) (changes []session.Change) {
	event := "install"
	if d.history.Exists() {
		event = "upgrade"
	}
	for _, o := range all {
		change := session.Change{Ref: o.Ref, After: o.next, Runs: true}
		if d.PlansRemoval() {
			change.After = o.old
		}
		change.Why = "a Helm hook for " + change.After.Annotation("helm.sh/hook")
		if o.Role == hookRole && (firesOn(o.next, event) || firesOn(change.After, "delete") && session.Differ(o.old, o.next)) {
			changes = append(changes, change)
		}
	}
	return changes
}
