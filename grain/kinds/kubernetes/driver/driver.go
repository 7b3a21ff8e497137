// Package driver runs the grains of the kind kubernetes, by server-side apply.
//
// The plan compares each object with a dry run of its apply, and lists the recorded objects that the source no longer
// has. Its bundle holds the objects, so an apply after a gate applies exactly those, and only if comparing again gives
// the same changes.
//
// The ledger names each object before it is created, and then gets its UID. In between, an annotation shows that the
// object is the grain's. Nothing else is ever changed or deleted, unless the grain adopts it.
package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/kubernetes"
	"github.com/torq-env/torq/grain/kinds/kubernetes/cluster"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
	"github.com/torq-env/torq/grain/kinds/kubernetes/session"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/workspace"
)

type driver struct {
	*session.Session
	// compared is nil until the run has compared the objects with the cluster.
	compared *comparison
}

// bundle is all that an apply needs.
type bundle struct {
	Cluster     string
	Objects     []manifest.Object
	Fingerprint string
}

func New(w *workspace.Workspace) kind.Driver { return &driver{Session: &session.Session{Workspace: w}} }

func (d *driver) Prepare(ctx context.Context) (err error) {
	if d.Session, err = session.Open(ctx, d.Workspace); err != nil {
		return err
	}
	// Objects are claimed one by one, in the cluster itself.
	return d.Claim(ctx, fmt.Sprintf("the objects of %s/%s", d.EnvID, d.Grain))
}

func (d *driver) kubectl(ctx context.Context) (tool.Tool, error) {
	return d.PinnedTool(ctx, tool.Kubectl, d.Spec.Text(kubernetes.VersionKey))
}

func (d *driver) Plan(ctx context.Context) (plan kind.Plan, err error) {
	var objects []manifest.Object
	if !d.PlansRemoval() {
		if objects, err = d.readSources(ctx); err != nil {
			return plan, err
		}
	}
	d.Step("plan")
	if d.compared, err = d.compare(ctx, objects); err != nil {
		return plan, err
	} else if plan, err = d.NewPlan(ctx, d.compared.changes, kubernetes.PostInstall); err != nil {
		return plan, err
	}
	return plan, kind.Seal(&plan, d.ID, bundle{d.Home(), objects, session.Fingerprint(d.compared.changes)})
}

func (d *driver) Apply(ctx context.Context, plan kind.Plan) error {
	if d.compared == nil {
		approved, err := kind.Unseal[bundle](plan)
		if err != nil {
			return err
		} else if approved.Cluster != d.Home() {
			return session.ErrStale
		} else if d.compared, err = d.compare(ctx, approved.Objects); err != nil {
			return err
		} else if session.Fingerprint(d.compared.changes) != approved.Fingerprint {
			return session.ErrStale
		}
	}
	if d.HasHook(kubernetes.PostInstall) && !d.PlansRemoval() {
		if kubectl, err := d.kubectl(ctx); err != nil {
			return err
		} else if err := d.AddToPath(kubectl); err != nil {
			return err
		}
	}
	d.Records = d.compared.records()
	same := len(d.compared.changes) == 0
	if err := d.Begin(ctx, grain.Intent{PlanDigest: plan.Digest, NoChanges: plan.NoChanges, SameResources: same, SameOutputs: plan.NoChanges}); err != nil {
		return err
	} else if d.PlansRemoval() {
		d.Step("destroy")
		if err := d.Delete(ctx, d.compared.pruned); err != nil {
			return err
		}
		return d.FinishTeardown(ctx)
	}
	return d.deploy(ctx)
}

// deploy prunes last, so that an object's replacement is ready before that goes.
func (d *driver) deploy(ctx context.Context) error {
	d.Step("apply")
	if err := d.JoinNamespaces(ctx); err != nil {
		return err
	}
	for _, wave := range session.Waves(d.compared.objects, func(o *object) manifest.Ref { return o.ref }) {
		err := cluster.Each(wave, func(_ int, o *object) error { return d.apply(ctx, o) })
		d.Records = d.compared.records()
		if err := errors.Join(err, d.Save()); err != nil {
			return err
		} else if err := d.awaitDefinitions(ctx, wave); err != nil {
			return err
		}
	}
	if err := d.WaitReady(ctx, liveOf(d.compared.objects)); err != nil {
		return err
	} else if err := d.Delete(ctx, d.compared.pruned); err != nil {
		return err
	}
	d.Outputs = kind.Outputs(map[string]string{"namespace": d.Namespace})
	return d.RunPostInstall(ctx, kubernetes.PostInstall)
}

func liveOf(objects []*object) (live []manifest.Object) {
	for _, o := range objects {
		live = append(live, o.live)
	}
	return live
}

func (d *driver) awaitDefinitions(ctx context.Context, wave []*object) error {
	definitions := slices.DeleteFunc(slices.Clone(wave), func(o *object) bool { return o.ref.Type() != manifest.Definition || !o.changes })
	if len(definitions) == 0 {
		return nil
	}
	defer d.Client.Rediscover()
	return d.WaitFor(ctx, liveOf(definitions))
}

// settleTime is how long an apply waits for a new kind to be served, a webhook to start, or a namespace to be set up.
const settleTime = time.Minute

func (d *driver) apply(ctx context.Context, o *object) error {
	if !o.changes {
		return nil
	}
	deadline := time.Now().Add(settleTime)
	err := cluster.Poll(ctx, func() (bool, error) {
		err := d.applyOnce(ctx, o)
		if errors.Is(err, cluster.ErrNoKind) {
			d.Client.Rediscover()
		} else if !cluster.IsWebhookDown(err) && !cluster.LacksServiceAccount(err) {
			return true, err
		}
		if time.Now().After(deadline) {
			return true, err
		}
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", o.ref, err)
	}
	return nil
}

var errTaken = errors.New("somebody else has created it since the plan; retry the grain")

func (d *driver) applyOnce(ctx context.Context, o *object) error {
	// Kubernetes itself puts this account in each new namespace.
	mayExist := o.live != nil || o.ref.Type() == "ServiceAccount" && o.ref.Name == "default"
	if !mayExist {
		if live, err := d.Client.Get(ctx, o.ref); err != nil {
			return err
		} else if live != nil {
			o.foreign = true
			return errTaken
		}
	}
	// With a UID, the apply is to that object or to none. Without force, of two grains that create one at once, one fails.
	live, created, err := d.Client.Apply(ctx, withUID(o.desired, o.live.UID()), cluster.ApplyOptions{Manager: d.manager(), Force: mayExist})
	if !mayExist && (apierrors.IsConflict(err) || err == nil && !created) {
		o.foreign = true
		return errTaken
	} else if err != nil {
		return err
	}
	d.Note("%s %s", map[bool]string{true: "created", false: "updated"}[created], o.ref)
	o.live = live
	return nil
}

// manager is the grain's name among those who set an object's fields.
func (d *driver) manager() string { return "torq-" + d.Instance }
