package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/sjson"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/kubernetes/cluster"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
	"github.com/torq-env/torq/grain/kinds/kubernetes/session"
)

// object is one that the source declares.
type object struct {
	ref manifest.Ref
	// desired is what to apply. live is nil while it does not exist, and applied is what an apply would make of it.
	desired, live, applied manifest.Object
	// changes is true if it needs an apply, and foreign if live is not the grain's.
	changes, foreign bool
}

// comparison is what an apply would do.
type comparison struct {
	objects []*object
	// pruned are the grain's live objects that the source no longer has, but for those that are spared.
	pruned, spared []manifest.Object
	changes        []session.Change
}

// records lists what the grain has, and is about to create.
func (c *comparison) records() (records []session.Record) {
	for _, o := range c.objects {
		if !o.foreign {
			records = append(records, session.Record{Ref: o.ref, UID: o.live.UID()})
		}
	}
	for _, live := range slices.Concat(c.pruned, c.spared) {
		records = append(records, session.Record{Ref: live.Ref(), UID: live.UID()})
	}
	return records
}

func (d *driver) compare(ctx context.Context, declared []manifest.Object) (c *comparison, err error) {
	c = &comparison{}
	d.MaskSecrets(declared)
	if c.objects, err = d.place(ctx, declared); err != nil {
		return nil, err
	}
	var refs []manifest.Ref
	for _, o := range c.objects {
		refs = append(refs, o.ref)
	}
	if d.PlansRemoval() {
		c.changes, err = d.PlanLeaving(ctx)
	} else {
		c.changes, err = d.PlanNamespaces(ctx, refs)
	}
	if err != nil {
		return nil, err
	}
	recorded := d.Recorded()
	if err := d.readLive(ctx, c.objects, recorded); err != nil {
		return nil, err
	}
	redefines := slices.ContainsFunc(c.objects, func(o *object) bool { return o.ref.Type() == manifest.Definition })
	if err := cluster.Each(c.objects, func(_ int, o *object) error { return d.dryRun(ctx, o, redefines) }); err != nil {
		return nil, err
	}
	for _, o := range c.objects {
		_, known := recorded[o.ref.String()]
		delete(recorded, o.ref.String())
		o.changes = o.live == nil || o.foreign || session.Differ(o.live, o.applied) || o.live.Annotation(session.OwnerMark) != d.Instance
		if o.changes && (o.live != nil || d.Action != grain.Drift || !session.Expires(o.desired)) {
			change := session.Change{Ref: o.ref, Before: o.live, After: o.applied, Adopts: o.foreign}
			if known && o.live == nil && d.Action == grain.Drift {
				change.Why = "deleted outside torq"
			} else if known && o.live != nil && o.live.Annotation(session.OwnerMark) == "" {
				change.Why = "it has lost the annotation " + session.OwnerMark
			} else if d.Action == grain.Drift {
				change.Why = "changed outside torq"
			}
			c.changes = append(c.changes, change)
		}
		o.foreign = false
	}
	return c, d.findPruned(ctx, c, recorded)
}

// place gives each object its namespace and the grain's mark.
func (d *driver) place(ctx context.Context, declared []manifest.Object) (objects []*object, err error) {
	seen := map[string]bool{}
	for _, o := range declared {
		if o.Ref().Name == "" {
			return nil, fmt.Errorf("a %s has only a generateName, with which it cannot be applied; give it a name", o.Ref().Kind)
		}
		placed, err := d.Place(ctx, o, declared)
		if err == nil {
			placed, err = session.FoldStringData(placed)
		}
		if err != nil {
			return nil, err
		}
		// An object that was exported from a cluster has these, and would be refused for them.
		for _, field := range []string{"status", "metadata.uid", "metadata.resourceVersion", "metadata.managedFields", "metadata.creationTimestamp"} {
			placed, _ = sjson.DeleteBytes(placed, field)
		}
		ref := placed.Ref()
		if seen[ref.String()] {
			return nil, fmt.Errorf("%s is declared twice; keep one of them", ref)
		}
		seen[ref.String()] = true
		objects = append(objects, &object{ref: ref, desired: session.Annotate(placed, session.OwnerMark, d.Instance)})
	}
	return objects, nil
}

// owns reports whether a live object is the recorded one. Without a UID on record, the run that created it was killed.
func (d *driver) owns(record session.Record, live manifest.Object) bool {
	owner := live.Annotation(session.OwnerMark)
	if record.UID == "" {
		return record.Name != "" && owner == d.Instance
	}
	// Another grain may have adopted it.
	return live.UID() == record.UID && (owner == "" || owner == d.Instance)
}

// readLive refuses objects that are somebody else's.
func (d *driver) readLive(ctx context.Context, objects []*object, recorded map[string]session.Record) error {
	err := cluster.Each(objects, func(_ int, o *object) (err error) {
		o.live, err = d.Client.Get(ctx, o.ref)
		return err
	})
	if err != nil {
		return err
	}
	d.MaskSecrets(liveOf(objects))
	// What is in a namespace that is going goes with it, so the objects are read again.
	if at := slices.IndexFunc(objects, func(o *object) bool { return o.live.IsTerminating() }); at >= 0 {
		if err := d.WaitOut(ctx, objects[at].live); err != nil {
			return err
		}
		return d.readLive(ctx, objects, recorded)
	}
	var foreign []string
	for _, o := range objects {
		if o.foreign = o.live != nil && !d.owns(recorded[o.ref.String()], o.live); o.foreign {
			foreign = append(foreign, o.ref.String())
		}
		if o.ref.Type() == manifest.Namespace && (o.live == nil || session.IsShared(o.live)) {
			o.desired = d.MarkShared(o.desired)
		}
	}
	if len(foreign) > 0 && !d.Adopts() {
		return session.RefuseExisting(foreign)
	}
	return nil
}

// dryRun has the server check an object, and say what it would become. A new one may need others that do not exist yet,
// and a custom one a field that its new definition adds.
func (d *driver) dryRun(ctx context.Context, o *object, redefines bool) error {
	applied, _, err := d.Client.Apply(ctx, o.desired, cluster.ApplyOptions{Manager: d.manager(), Force: true, DryRun: true})
	o.applied = o.desired
	switch {
	case err == nil && o.live != nil:
		o.applied = applied
	case err == nil, ctx.Err() == nil && (redefines && o.ref.IsCustom() || o.live == nil && !cluster.IsInvalid(err)):
	default:
		return cmp.Or(cluster.Immutable(o.ref, err), fmt.Errorf("%s: %w", o.ref, err))
	}
	return nil
}

func (d *driver) findPruned(ctx context.Context, c *comparison, undeclared map[string]session.Record) error {
	records := slices.DeleteFunc(slices.Clone(d.Records), func(r session.Record) bool { return undeclared[r.String()] != r })
	found, err := d.ReadRecorded(ctx, records)
	d.MaskSecrets(found)
	for at, live := range found {
		switch ref := records[at].Ref; {
		case live == nil:
		case !d.owns(records[at], live):
			d.Warn(ref.String() + " is not the one that the grain created, and is left as it is")
		case ref.Type() == manifest.Namespace && slices.ContainsFunc(c.objects, func(o *object) bool { return o.ref.Namespace == ref.Name }):
			return fmt.Errorf("the source no longer has %s, but still has objects in it, which pruning it would delete; put it back", ref)
		default:
			c.pruned = append(c.pruned, live)
		}
	}
	c.pruned, c.spared = d.Spare(ctx, c.pruned, c.pruned)
	for _, live := range c.pruned {
		c.changes = append(c.changes, d.PlanDeletion(ctx, live)...)
	}
	return err
}

func withUID(o manifest.Object, uid string) manifest.Object {
	if uid != "" {
		o, _ = sjson.SetBytes(o, "metadata.uid", uid) // the path is valid
	}
	return o
}
