package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/torq-env/torq/grain/kinds/kubernetes/cluster"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
	"github.com/torq-env/torq/grain/shortlist"
)

// Delete deletes objects by their UIDs, in the reverse order of an apply, waits until they have gone, and forgets them.
// So a custom resource goes while the operator that has to release it is still there.
func (s *Session) Delete(ctx context.Context, objects []manifest.Object) error {
	for _, wave := range slices.Backward(Waves(objects, manifest.Object.Ref)) {
		// Somebody may have begun to use a definition since the plan.
		wave, _ = s.Spare(ctx, wave, objects)
		own := slices.DeleteFunc(slices.Clone(wave), IsShared)
		if err := cluster.Each(own, func(_ int, o manifest.Object) error { return s.Client.Delete(ctx, o) }); err != nil {
			return err
		} else if err := s.waitGone(ctx, own); err != nil {
			return err
		}
		for _, o := range wave {
			if !IsShared(o) {
				continue
			} else if err := s.leave(ctx, Record{Ref: o.Ref(), UID: o.UID()}); err != nil {
				return err
			}
		}
		s.Forget(wave...)
		if err := s.Save(); err != nil {
			return err
		}
	}
	return nil
}

// Spare takes out of candidates, with a warning, each definition whose deletion would take along objects that are not
// among doomed.
func (s *Session) Spare(ctx context.Context, candidates, doomed []manifest.Object) (going, spared []manifest.Object) {
	goes := map[string]bool{}
	for _, o := range doomed {
		goes[o.UID()] = true
	}
	for _, o := range candidates {
		switch why := s.whySpared(ctx, o, goes); {
		case why == "":
			going = append(going, o)
			continue
		case s.PlansRemoval():
			s.WarnLeftBehind("%s was left, since %s", o.Ref(), why)
		default:
			s.Warn(fmt.Sprintf("%s was not pruned, since %s", o.Ref(), why))
		}
		spared = append(spared, o)
	}
	return going, spared
}

func (s *Session) whySpared(ctx context.Context, o manifest.Object, goes map[string]bool) string {
	if o.Ref().Type() != manifest.Definition {
		return ""
	}
	kinds, _ := cluster.Defined(o)
	if len(kinds) == 0 {
		return ""
	}
	instances, err := s.Client.List(ctx, kinds[0], cluster.Query{})
	if err != nil && !errors.Is(err, cluster.ErrNoKind) {
		return fmt.Sprintf("torq cannot tell whether others use it: %v", err)
	}
	var names []string
	for _, instance := range instances {
		if !s.goesAnyway(ctx, instance, goes) {
			names = append(names, instance.Ref().String())
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "deleting it would delete " + shortlist.Of(names)
}

// goesAnyway is true of an object that is doomed or gone, or all of whose owners are. goes has the answers so far, by UID.
func (s *Session) goesAnyway(ctx context.Context, o manifest.Object, goes map[string]bool) bool {
	if known, ok := goes[o.UID()]; ok || o == nil || o.IsTerminating() {
		return known || !ok
	}
	owners := o.Get("metadata.ownerReferences").Array()
	goes[o.UID()] = false // in case its owners lead back to it
	for _, owner := range owners {
		ref := manifest.Ref{APIVersion: owner.Get("apiVersion").Str, Kind: owner.Get("kind").Str, Namespace: o.Ref().Namespace, Name: owner.Get("name").Str}
		if live, err := s.Client.Get(ctx, ref); err != nil || live.UID() == owner.Get("uid").Str && !s.goesAnyway(ctx, live, goes) {
			return false
		}
	}
	goes[o.UID()] = len(owners) > 0
	return len(owners) > 0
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
