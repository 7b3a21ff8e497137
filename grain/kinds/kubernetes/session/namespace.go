package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/torq-env/torq/grain/kinds/kubernetes/cluster"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
	"github.com/torq-env/torq/grain/shortlist"
)

// Several grains may deploy to a namespace that torq has created. Each notes on it that it is a user, and the last to
// leave deletes it. A namespace without torq's mark is never changed.
const (
	createdMark = "torq/created"
	userPrefix  = "user.torq/"
)

func (s *Session) namespaceRef() manifest.Ref {
	return manifest.Ref{APIVersion: "v1", Kind: manifest.Namespace, Name: s.Namespace}
}

func (s *Session) userMark() string { return userPrefix + s.Instance }

// namespace returns the grain's, or nil. One that the run may not read is taken to exist.
func (s *Session) namespace(ctx context.Context) (manifest.Object, error) {
	live, err := s.Client.Get(ctx, s.namespaceRef())
	if apierrors.IsForbidden(err) {
		return manifest.Object("{}"), nil
	}
	return live, err
}

// PlanNamespace returns the creation of the grain's namespace, if that is missing, and notes that the grain is to use one
// that torq has created.
func (s *Session) PlanNamespace(ctx context.Context) ([]Change, error) {
	live, err := s.namespace(ctx)
	if err == nil && live.IsTerminating() {
		live, err = nil, s.WaitOut(ctx, live)
	}
	switch {
	case err != nil || live != nil && live.Annotation(createdMark) == "":
		s.Joined = nil
		return nil, err
	case live != nil:
		s.Joined = &Record{Ref: s.namespaceRef(), UID: live.UID()}
		return nil, nil
	case !s.CreatesNamespace:
		return nil, fmt.Errorf("the namespace %s does not exist; set `create-namespace: true`, or name another in target-namespace", s.Namespace)
	}
	s.Joined = &Record{Ref: s.namespaceRef()}
	return []Change{{Ref: s.namespaceRef(), After: s.newNamespace()}}, nil
}

// WaitOut waits until an object that is being deleted has gone, so that its name is free.
func (s *Session) WaitOut(ctx context.Context, o manifest.Object) error {
	limit, _ := s.WaitLimit()
	return s.await(ctx, limit, "gone", func(bool) ([]string, error) {
		if live, err := s.Client.Get(ctx, o.Ref()); err != nil || live.UID() != o.UID() {
			return nil, err
		}
		return []string{o.Ref().String() + ", which is still being deleted"}, nil
	})
}

func (s *Session) newNamespace() manifest.Object {
	return fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q}}`, s.Namespace)
}

// JoinNamespace does what PlanNamespace planned. It must follow Begin.
func (s *Session) JoinNamespace(ctx context.Context) error {
	if s.Joined == nil {
		return nil
	}
	user := s.EnvID + " " + s.Grain
	err := cluster.Poll(ctx, func() (bool, error) {
		live, err := s.Client.Get(ctx, s.namespaceRef())
		switch {
		case err != nil:
			return false, err
		case live == nil && !s.CreatesNamespace:
			return false, fmt.Errorf("the namespace %s has been deleted since the plan", s.Namespace)
		case live == nil:
			if live, err = s.Client.Create(ctx, Annotate(Annotate(s.newNamespace(), createdMark, "true"), s.userMark(), user)); err == nil {
				s.Note("created %s", s.namespaceRef())
			}
		case live.IsTerminating():
			return false, s.WaitOut(ctx, live)
		case live.Annotation(createdMark) == "":
			s.Joined = nil
			return true, nil
		case live.Annotation(s.userMark()) == "":
			live, err = s.Client.Patch(ctx, s.namespaceRef(), Annotate(versionOf(live), s.userMark(), user))
		}
		if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) {
			return false, nil
		} else if apierrors.IsForbidden(err) && !s.CreatesNamespace {
			s.Joined = nil
			return true, nil
		}
		s.Joined.UID = live.UID()
		return true, err
	})
	if err != nil {
		return err
	}
	return s.Save()
}

// versionOf begins a patch that applies only to this version of an object.
func versionOf(live manifest.Object) manifest.Object {
	return fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q}}`, live.Get("metadata.resourceVersion").Str)
}

// Annotate returns a copy of an object with one more annotation.
func Annotate(o manifest.Object, name, value string) manifest.Object {
	if !o.Get("metadata.annotations").IsObject() {
		o, _ = sjson.SetRawBytes(o, "metadata.annotations", []byte("{}"))
	}
	o, _ = sjson.SetBytes(o, manifest.AnnotationPath(name), value) // the path is valid
	return o
}

// joinedNamespace returns the namespace that the grain has joined, if that is still there, and its other users.
func (s *Session) joinedNamespace(ctx context.Context) (live manifest.Object, others []string, err error) {
	if s.Joined == nil {
		return nil, nil, nil
	}
	live, err = s.namespace(ctx)
	if live.Annotation(createdMark) == "" || s.Joined.UID != live.UID() && live.Annotation(s.userMark()) == "" {
		return nil, nil, err
	}
	live.Get("metadata.annotations").ForEach(func(name, user gjson.Result) bool {
		if strings.HasPrefix(name.Str, userPrefix) && name.Str != s.userMark() {
			others = append(others, user.Str)
		}
		return true
	})
	return live, others, nil
}

// PlanLeaving returns the deletion of the grain's namespace, if torq created that and no other grain uses it.
func (s *Session) PlanLeaving(ctx context.Context) ([]Change, error) {
	live, others, err := s.joinedNamespace(ctx)
	if live == nil || len(others) > 0 {
		return nil, err
	}
	s.Joined.UID = live.UID()
	return []Change{{Ref: s.namespaceRef(), Before: live}}, nil
}

// LeaveNamespace is the last step of a teardown.
func (s *Session) LeaveNamespace(ctx context.Context) error {
	var deleted []manifest.Object
	err := cluster.Poll(ctx, func() (bool, error) {
		live, others, err := s.joinedNamespace(ctx)
		if live == nil {
			return true, err
		}
		releases, err := s.releasesInNamespace(ctx)
		if err == nil && len(others)+len(releases) == 0 {
			deleted, err = []manifest.Object{live}, s.Client.DeleteUnchanged(ctx, live)
		} else if err == nil {
			patch, _ := sjson.SetRawBytes(versionOf(live), manifest.AnnotationPath(s.userMark()), []byte("null"))
			deleted = nil
			_, err = s.Client.Patch(ctx, s.namespaceRef(), patch)
		}
		switch {
		case apierrors.IsConflict(err):
			return false, nil
		case len(others) > 0:
			s.Note("%s stays, since other grains use it (%d)", s.namespaceRef(), len(others))
		case len(releases) > 0:
			s.WarnLeftBehind("%s was left, since it holds Helm releases that torq did not install: %s", s.namespaceRef(), shortlist.Of(releases))
		}
		return true, err
	})
	if err != nil {
		return err
	} else if err := s.waitGone(ctx, deleted); err != nil {
		return err
	}
	s.Joined = nil
	return s.Save()
}

func (s *Session) releasesInNamespace(ctx context.Context) (names []string, err error) {
	records, err := s.Client.List(ctx, manifest.Ref{APIVersion: "v1", Kind: "Secret", Namespace: s.Namespace}, cluster.Query{Labels: "owner=helm,status in (deployed,failed)"})
	for _, record := range records {
		names = append(names, record.Get("metadata.labels.name").Str)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
