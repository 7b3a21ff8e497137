package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/sjson"

	"github.com/torq-env/torq/grain/kinds/kubernetes/cluster"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
)

// Place gives an object the grain's namespace if it needs one and has none, and drops that of one which has no use for
// it. Its kind may be one that a definition among the others adds.
func (s *Session) Place(ctx context.Context, o manifest.Object, others []manifest.Object) (manifest.Object, error) {
	ref := o.Ref()
	resource, err := s.Client.Resource(ctx, ref)
	for i := 0; i < len(others) && errors.Is(err, cluster.ErrNoKind); i++ {
		if others[i].Get("kind").Str != manifest.Definition {
			continue
		} else if kinds, namespaced := cluster.Defined(others[i]); slices.Contains(kinds, manifest.Ref{APIVersion: ref.APIVersion, Kind: ref.Kind}) {
			resource.Namespaced, err = namespaced, nil
		}
	}
	switch {
	case errors.Is(err, cluster.ErrNoKind):
		return o, fmt.Errorf("%s: %w; correct its apiVersion, or install its CustomResourceDefinition first", ref, err)
	case err != nil:
		return o, err
	case !resource.Namespaced:
		return sjson.DeleteBytes(o, "metadata.namespace")
	case ref.Namespace == "":
		return sjson.SetBytes(o, "metadata.namespace", s.Namespace)
	}
	return o, nil
}

// ReadRecorded returns the live object for each record, or nil for one that is gone.
func (s *Session) ReadRecorded(ctx context.Context, records []Record) ([]manifest.Object, error) {
	live := make([]manifest.Object, len(records))
	return live, cluster.Each(records, func(at int, record Record) (err error) {
		live[at], err = s.Client.Get(ctx, record.Ref)
		return err
	})
}
