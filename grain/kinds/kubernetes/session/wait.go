package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/grain/kinds/kubernetes"
	"github.com/torq-env/torq/grain/kinds/kubernetes/cluster"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
	"github.com/torq-env/torq/grain/shortlist"
)

// WaitLimit is how long the run waits for objects to come or to go. waits is false for `wait: false`.
func (s *Session) WaitLimit() (limit time.Duration, waits bool) {
	limit, _ = kubernetes.ParseWait(s.Spec.Text(kubernetes.WaitKey))
	return cmp.Or(limit, kubernetes.DefaultWait), limit > 0
}

// WaitReady waits until the objects are ready, unless the grain says `wait: false`. The error says which is not, and why.
func (s *Session) WaitReady(ctx context.Context, objects []manifest.Object) error {
	if _, waits := s.WaitLimit(); !waits {
		return nil
	}
	s.Step("waiting for readiness")
	return s.WaitFor(ctx, objects)
}

// WaitFor is WaitReady for objects without which the run cannot go on.
func (s *Session) WaitFor(ctx context.Context, objects []manifest.Object) error {
	isReady := func(o manifest.Object) bool { return o == nil || cluster.ReadinessOf(o).Why == "" }
	objects = slices.DeleteFunc(slices.Clone(objects), isReady)
	limit, _ := s.WaitLimit()
	return s.await(ctx, limit, "ready", func(explain bool) ([]string, error) {
		lines := make([]string, len(objects))
		err := cluster.Each(objects, func(at int, o manifest.Object) error {
			live, err := s.Client.Get(ctx, o.Ref())
			switch {
			case err != nil:
				return err
			case live == nil && !Expires(o):
				return fmt.Errorf("%s was deleted while the grain waited for it", o.Ref())
			case isReady(live):
			case cluster.ReadinessOf(live).Failed:
				return errors.New(s.Client.Explain(ctx, live))
			case explain:
				lines[at] = s.Client.Explain(ctx, live)
			default:
				lines[at] = o.Ref().String()
			}
			objects[at] = live
			return nil
		})
		objects = slices.DeleteFunc(objects, isReady)
		return slices.DeleteFunc(lines, isEmpty), err
	})
}

// Expires is true of a Job that deletes itself once it has finished.
func Expires(o manifest.Object) bool { return o.Get("spec.ttlSecondsAfterFinished").Exists() }

func isEmpty(text string) bool { return text == "" }

// Delete deletes objects by their UIDs, in the reverse order of an apply, waits until they have gone, and forgets them.
// So a custom resource goes while the operator that has to release it is still there.
func (s *Session) Delete(ctx context.Context, objects []manifest.Object) error {
	for _, wave := range slices.Backward(Waves(objects, manifest.Object.Ref)) {
		deleted := make([]manifest.Object, len(wave))
		err := cluster.Each(wave, func(at int, o manifest.Object) error {
			if deleted[at] = o; s.holdsOthers(ctx, o) {
				deleted[at] = nil
				return nil
			}
			return s.Client.Delete(ctx, o)
		})
		if err != nil {
			return err
		} else if err := s.waitGone(ctx, slices.DeleteFunc(deleted, func(o manifest.Object) bool { return o == nil })); err != nil {
			return err
		}
		s.Forget(wave...)
		if err := s.Save(); err != nil {
			return err
		}
	}
	return nil
}

// holdsOthers is true, with a warning, of a definition whose deletion would take somebody else's objects along.
func (s *Session) holdsOthers(ctx context.Context, o manifest.Object) bool {
	kinds, _ := cluster.Defined(o)
	if o.Ref().Type() != manifest.Definition || len(kinds) == 0 {
		return false
	}
	instances, err := s.Client.List(ctx, kinds[0], cluster.Query{})
	var names []string
	for _, instance := range instances {
		// One with an owner was made by a controller, and goes with that owner.
		if !instance.IsTerminating() && !instance.Get("metadata.ownerReferences").Exists() {
			names = append(names, instance.Ref().String())
		}
	}
	s.Mu.Lock()
	defer s.Mu.Unlock()
	if err != nil && !errors.Is(err, cluster.ErrNoKind) {
		s.WarnLeftBehind("%s was left, since torq cannot tell whether others use it: %v", o.Ref(), err)
		return true
	} else if len(names) > 0 {
		s.WarnLeftBehind("%s was left, since deleting it would delete %s", o.Ref(), shortlist.Of(names))
	}
	return len(names) > 0
}

func (s *Session) waitGone(ctx context.Context, objects []manifest.Object) error {
	limit, _ := s.WaitLimit()
	return s.await(ctx, limit, "gone", func(bool) ([]string, error) {
		lines := make([]string, len(objects))
		err := cluster.Each(objects, func(at int, o manifest.Object) (err error) {
			if o == nil {
				return nil
			} else if lines[at], err = s.remainder(ctx, o); err == nil && lines[at] == "" {
				s.Note("deleted %s", o.Ref())
				objects[at] = nil
			}
			return err
		})
		return slices.DeleteFunc(lines, isEmpty), err
	})
}

// remainder says what is left of a deleted object, or is empty.
func (s *Session) remainder(ctx context.Context, o manifest.Object) (string, error) {
	live, err := s.Client.Get(ctx, o.Ref())
	if err != nil || live.UID() != o.UID() {
		return "", err
	} else if o.Ref().Type() != manifest.Namespace {
		return fmt.Sprintf("%s, which these finalizers hold: %s", o.Ref(), cmp.Or(live.Get("metadata.finalizers").Raw, "none")), nil
	}
	// Kubernetes takes seconds over even an empty namespace. Only what may hold a cloud's resources is worth the wait,
	// since a later grain may destroy the cluster that would release them.
	for _, kind := range []string{"Service", "PersistentVolumeClaim"} {
		left, _ := s.Client.List(ctx, manifest.Ref{APIVersion: "v1", Kind: kind, Namespace: o.Ref().Name}, cluster.Query{})
		for _, inside := range left {
			if inside.Get("spec.type").Str == "LoadBalancer" || inside.Get("spec.volumeName").Exists() {
				return fmt.Sprintf("%s, which still holds the %s %s", o.Ref(), kind, inside.Ref().Name), nil
			}
		}
	}
	return "", nil
}

// Waves groups items by their place in the order of an apply.
func Waves[T any](items []T, refOf func(T) manifest.Ref) (waves [][]T) {
	for _, item := range items {
		wave := refOf(item).Wave()
		for len(waves) <= wave {
			waves = append(waves, nil)
		}
		waves[wave] = append(waves[wave], item)
	}
	return slices.DeleteFunc(waves, func(wave []T) bool { return len(wave) == 0 })
}

// await polls until pending lists nothing, and logs now and then what it lists. what completes "not ... after 10m".
func (s *Session) await(ctx context.Context, limit time.Duration, what string, pending func(explain bool) ([]string, error)) error {
	const logEvery, shown = 5 * time.Second, 10
	began := time.Now()
	nextLog := began.Add(time.Second)
	err := cluster.Poll(ctx, func() (bool, error) {
		late := time.Since(began) >= limit
		explain := late || time.Now().After(nextLog)
		lines, err := pending(explain)
		if cluster.IsTransient(err) && !late {
			return false, nil
		} else if err != nil || len(lines) == 0 {
			return err == nil, err
		}
		if len(lines) > shown {
			lines = append(lines[:shown], fmt.Sprintf("and %d more", len(lines)-shown))
		}
		if text := strings.Join(lines, "\n"); late {
			return false, fmt.Errorf("not %s after %s:\n%s", what, limit, text)
		} else if explain && text != s.awaited {
			s.awaited = text
			s.Note("waiting for %s", strings.Join(lines, "\nwaiting for "))
		}
		if explain {
			nextLog = time.Now().Add(logEvery)
		}
		return false, nil
	})
	if ctx.Err() == nil {
		s.awaited = ""
	}
	return err
}
