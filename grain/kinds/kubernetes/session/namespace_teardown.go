package session

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/sjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/kubernetes/cluster"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
	"github.com/torq-env/torq/grain/shortlist"
)

// hasOtherUsers reports whether another grain uses a namespace. The preview of a teardown is of the whole environment,
// so there the first of its grains stands for the others.
func (s *Session) hasOtherUsers(live manifest.Object) bool {
	for name, user := range live.Get("metadata.annotations").ForEach {
		endsToo := s.Action == grain.PreviewDestroy && strings.HasPrefix(user.Str, s.EnvID+" ") && name.Str > s.userMark()
		if strings.HasPrefix(name.Str, userPrefix) && name.Str != s.userMark() && !endsToo {
			return true
		}
	}
	return false
}

// PlanDeletion returns the change that deletes an object. There is none for a namespace that other grains use.
func (s *Session) PlanDeletion(ctx context.Context, live manifest.Object) []Change {
	change := Change{Ref: live.Ref(), Before: live}
	if change.Ref.Type() != manifest.Namespace {
		return []Change{change}
	} else if s.hasOtherUsers(live) {
		return nil
	}
	// These hold data, and a StatefulSet's are in no grain's list.
	claims, _ := s.Client.List(ctx, manifest.Ref{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: change.Ref.Name}, cluster.Query{})
	var names []string
	for _, claim := range claims {
		names = append(names, claim.Ref().Name)
	}
	if change.Why = "with all that is in it"; len(names) > 0 {
		change.Why += ", such as the volume claims " + shortlist.Of(names)
	}
	return []Change{change}
}

// joined returns a namespace of which the grain is a user, or nil if that is gone or is another by now.
func (s *Session) joined(ctx context.Context, record Record) (manifest.Object, error) {
	live, err := s.namespace(ctx, record.Name)
	if !IsShared(live) || record.UID != live.UID() && live.Annotation(s.userMark()) == "" {
		return nil, err
	}
	return live, nil
}

// PlanLeaving returns the deletions of the namespaces that torq created and that only this grain uses.
func (s *Session) PlanLeaving(ctx context.Context) (changes []Change, _ error) {
	for i, record := range s.Joined {
		if live, err := s.joined(ctx, record); err != nil {
			return nil, err
		} else if live != nil {
			s.Joined[i].UID, changes = live.UID(), append(changes, s.PlanDeletion(ctx, live)...)
		}
	}
	return changes, nil
}

// FinishTeardown leaves the grain's namespaces, and empties its ledger.
func (s *Session) FinishTeardown(ctx context.Context) error {
	for _, record := range s.Joined {
		if err := s.leave(ctx, record); err != nil {
			return err
		}
	}
	s.Joined, s.Records, s.Revision = nil, nil, 0
	return s.Save()
}

func (s *Session) leave(ctx context.Context, record Record) error {
	var deleted []manifest.Object
	err := cluster.Poll(ctx, func() (bool, error) {
		live, err := s.joined(ctx, record)
		if deleted = nil; live == nil {
			return true, err
		}
		switch releases, listErr := s.releasesIn(ctx, record.Name); {
		case listErr != nil:
			return true, listErr
		case s.hasOtherUsers(live):
			if err = s.unmark(ctx, live, s.userMark()); err == nil {
				s.Note("%s stays, since other grains use it", record.Ref)
			}
		case len(releases) > 0:
			// It is somebody else's from now on, so that no later grain deletes it.
			if err = s.unmark(ctx, live, s.userMark(), createdMark); err == nil {
				s.WarnLeftBehind("%s was left, since it holds Helm releases that torq did not install: %s", record.Ref, shortlist.Of(releases))
			}
		default:
			deleted, err = []manifest.Object{live}, s.Client.DeleteUnchanged(ctx, live)
		}
		if apierrors.IsConflict(err) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return err
	}
	return s.waitGone(ctx, deleted)
}

func (s *Session) unmark(ctx context.Context, live manifest.Object, marks ...string) error {
	patch := versionOf(live)
	for _, mark := range marks {
		patch, _ = sjson.SetRawBytes(patch, manifest.AnnotationPath(mark), []byte("null")) // the path is valid
	}
	_, err := s.Client.Patch(ctx, live.Ref(), patch)
	return err
}

func (s *Session) releasesIn(ctx context.Context, namespace string) (names []string, err error) {
	secrets := manifest.Ref{APIVersion: "v1", Kind: "Secret", Namespace: namespace}
	records, err := s.Client.List(ctx, secrets, cluster.Query{Labels: "owner=helm,status in (deployed,failed)"})
	for _, record := range records {
		names = append(names, record.Get("metadata.labels.name").Str)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
