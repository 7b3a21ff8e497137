package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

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

func namespaceRef(name string) manifest.Ref {
	return manifest.Ref{APIVersion: "v1", Kind: manifest.Namespace, Name: name}
}

func newNamespace(name string) manifest.Object {
	return fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q}}`, name)
}

// IsShared is true of a namespace that torq has created.
func IsShared(live manifest.Object) bool { return live.Annotation(createdMark) != "" }

func (s *Session) userMark() string { return userPrefix + s.Instance }

// MarkShared says on a namespace that torq has created it, and that the grain uses it.
func (s *Session) MarkShared(namespace manifest.Object) manifest.Object {
	return Annotate(Annotate(namespace, createdMark, "true"), s.userMark(), s.EnvID+" "+s.Grain)
}

// namespace takes one that the run may not read to exist.
func (s *Session) namespace(ctx context.Context, name string) (manifest.Object, error) {
	live, err := s.Client.Get(ctx, namespaceRef(name))
	if apierrors.IsForbidden(err) {
		return manifest.Object("{}"), nil
	}
	return live, err
}

// PlanNamespaces looks at the namespaces of these objects, but for those that they declare. It returns the creation of
// the grain's own if that is missing, and notes that the grain is to use those that torq has created.
func (s *Session) PlanNamespaces(ctx context.Context, refs []manifest.Ref) (changes []Change, _ error) {
	needed := map[string]bool{s.Namespace: s.CreatesNamespace}
	for _, ref := range refs {
		needed[ref.Namespace] = ref.Namespace != ""
	}
	for _, ref := range refs {
		if ref.Type() == manifest.Namespace {
			needed[ref.Name] = false
		}
	}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if !needed[name] {
			continue
		}
		live, err := s.namespace(ctx, name)
		if err == nil && live.IsTerminating() {
			live, err = nil, s.WaitOut(ctx, live)
		}
		s.Joined = slices.DeleteFunc(s.Joined, func(r Record) bool { return r.Name == name })
		switch {
		case err != nil:
			return nil, err
		case live == nil && name != s.Namespace:
			return nil, fmt.Errorf("the namespace %s does not exist, and torq creates only the grain's target-namespace; create it in an earlier grain", name)
		case live == nil && !s.CreatesNamespace:
			return nil, fmt.Errorf("the namespace %s does not exist; set `create-namespace: true`, or name another in target-namespace", name)
		case live == nil:
			changes = append(changes, Change{Ref: namespaceRef(name), After: newNamespace(name)})
		case !IsShared(live):
			continue
		}
		s.Joined = append(s.Joined, Record{Ref: namespaceRef(name), UID: live.UID()})
	}
	return changes, nil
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

// JoinNamespaces does what PlanNamespaces planned. It must follow Begin.
func (s *Session) JoinNamespaces(ctx context.Context) error {
	if len(s.Joined) == 0 {
		return nil
	}
	for i := range s.Joined {
		err := cluster.Poll(ctx, func() (bool, error) {
			err := s.join(ctx, &s.Joined[i])
			if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) {
				return false, nil
			}
			return true, err
		})
		if err != nil {
			return err
		}
	}
	s.Joined = slices.DeleteFunc(s.Joined, func(r Record) bool { return r.UID == "" })
	return s.Save()
}

// join leaves the record without a UID if the namespace is gone or not torq's after all, or if the run may not mark it.
func (s *Session) join(ctx context.Context, record *Record) error {
	creates := s.CreatesNamespace && record.Name == s.Namespace
	live, err := s.Client.Get(ctx, record.Ref)
	if err == nil && live.IsTerminating() && creates {
		live, err = nil, s.WaitOut(ctx, live)
	}
	switch {
	case err != nil:
		return err
	case live == nil && creates:
		if live, err = s.Client.Create(ctx, s.MarkShared(newNamespace(record.Name))); err == nil {
			s.Note("created %s", record.Ref)
		}
	case !IsShared(live):
		live = nil
	case live.Annotation(s.userMark()) == "":
		if live, err = s.Client.Patch(ctx, record.Ref, s.MarkShared(versionOf(live))); apierrors.IsForbidden(err) {
			err = nil
		}
	}
	record.UID = live.UID()
	return err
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

// HasOtherUsers reports whether another grain uses a namespace.
func (s *Session) HasOtherUsers(live manifest.Object) bool {
	for name := range live.Get("metadata.annotations").ForEach {
		if strings.HasPrefix(name.Str, userPrefix) && name.Str != s.userMark() {
			return true
		}
	}
	return false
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
		} else if live != nil && !s.HasOtherUsers(live) {
			s.Joined[i].UID, changes = live.UID(), append(changes, Change{Ref: record.Ref, Before: live})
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
		case s.HasOtherUsers(live):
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
