// Package cluster talks to a Kubernetes API server: it reads, applies and deletes objects, and says whether they are ready.
//
// client-go does the authentication, the retries and the errors. Objects stay JSON, and only the API groups that a run
// uses are discovered, so none of Kubernetes' generated types is linked in.
package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
)

// requestTimeout is longer than the minute after which an API server gives up itself.
const requestTimeout = 70 * time.Second

// Client is one run's connection to a cluster. It is safe for concurrent use.
type Client struct {
	rest   *rest.RESTClient
	config *rest.Config

	mu sync.Mutex
	// served has the resources of each API version that has been looked up, by their kinds.
	served map[string]map[string]Resource
}

// New returns a client, and makes no request.
func New(config *rest.Config) (*Client, error) {
	statuses := runtime.NewScheme()
	metav1.AddToGroupVersion(statuses, schema.GroupVersion{Version: "v1"})
	config = rest.CopyConfig(config)
	config.NegotiatedSerializer = serializer.NewCodecFactory(statuses).WithoutConversion()
	config.QPS, config.Timeout, config.UserAgent = -1, requestTimeout, "torq"
	client, err := rest.UnversionedRESTClientFor(config)
	return &Client{rest: client, config: config, served: map[string]map[string]Resource{}}, err
}

func (c *Client) Close() { utilnet.CloseIdleConnectionsFor(c.rest.Client.Transport) }

func (c *Client) send(ctx context.Context, request *rest.Request) (_ manifest.Object, created bool, err error) {
	result := request.Do(ctx).WasCreated(&created)
	body, _ := result.Raw()
	if err := result.Error(); err != nil {
		return nil, false, err
	}
	return body, created, nil
}

func (c *Client) read(ctx context.Context, at string) (manifest.Object, error) {
	body, _, err := c.send(ctx, c.rest.Get().AbsPath(at))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return body, err
}

// Get returns nil if there is no such object, or no such kind.
func (c *Client) Get(ctx context.Context, ref manifest.Ref) (manifest.Object, error) {
	at, err := c.pathOf(ctx, ref)
	if errors.Is(err, ErrNoKind) {
		return c.getInAnotherVersion(ctx, ref)
	} else if err != nil {
		return nil, err
	}
	object, err := c.read(ctx, at)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", ref, err)
	}
	return object, nil
}

// getInAnotherVersion finds an object whose version of the API an upgrade has removed.
func (c *Client) getInAnotherVersion(ctx context.Context, ref manifest.Ref) (manifest.Object, error) {
	if ref.Group() == "" {
		return nil, nil
	}
	group, err := c.read(ctx, "/apis/"+ref.Group())
	for _, version := range group.Get("versions.#.groupVersion").Array() {
		ref.APIVersion = version.Str
		if at, err := c.pathOf(ctx, ref); err == nil {
			return c.read(ctx, at)
		} else if !errors.Is(err, ErrNoKind) {
			return nil, err
		}
	}
	return nil, err
}

// Query narrows a list.
type Query struct{ Labels, Fields string }

// List returns the objects of a kind in a namespace, or in all if that is empty. They have no apiVersion and no kind.
func (c *Client) List(ctx context.Context, of manifest.Ref, query Query) (objects []manifest.Object, err error) {
	of.Name = ""
	at, err := c.pathOf(ctx, of)
	if err != nil {
		return nil, err
	}
	list, _, err := c.send(ctx, c.rest.Get().AbsPath(at).Param("labelSelector", query.Labels).Param("fieldSelector", query.Fields))
	for _, item := range list.Get("items").Array() {
		objects = append(objects, manifest.Object(item.Raw))
	}
	return objects, err
}

// ApplyOptions are those of a server-side apply.
type ApplyOptions struct {
	Manager string
	// Force takes fields over from other managers.
	Force, DryRun bool
}

// Apply does a server-side apply, and returns the object as the server then has it. An unknown field is an error.
func (c *Client) Apply(ctx context.Context, object manifest.Object, options ApplyOptions) (_ manifest.Object, created bool, err error) {
	at, err := c.pathOf(ctx, object.Ref())
	if err != nil {
		return nil, false, err
	}
	request := c.rest.Patch(types.ApplyPatchType).AbsPath(at).Body([]byte(object)).
		Param("fieldManager", options.Manager).Param("force", fmt.Sprint(options.Force)).Param("fieldValidation", "Strict")
	if options.DryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return c.send(ctx, request)
}

// Create fails if the object exists.
func (c *Client) Create(ctx context.Context, object manifest.Object) (manifest.Object, error) {
	at, err := c.pathOf(ctx, object.Ref())
	if err != nil {
		return nil, err
	}
	object, _, err = c.send(ctx, c.rest.Post().AbsPath(path.Dir(at)).Body([]byte(object)))
	return object, err
}

// Patch applies a JSON merge patch.
func (c *Client) Patch(ctx context.Context, ref manifest.Ref, patch []byte) (manifest.Object, error) {
	at, err := c.pathOf(ctx, ref)
	if err != nil {
		return nil, err
	}
	object, _, err := c.send(ctx, c.rest.Patch(types.MergePatchType).AbsPath(at).Body(patch))
	return object, err
}

// Delete deletes the object that has this one's UID, if that is still there.
func (c *Client) Delete(ctx context.Context, live manifest.Object) error {
	if err := c.delete(ctx, live, nil); err != nil && !apierrors.IsConflict(err) {
		return err
	}
	return nil
}

// DeleteUnchanged is Delete, but gives a conflict if the object has changed since it was read.
func (c *Client) DeleteUnchanged(ctx context.Context, live manifest.Object) error {
	return c.delete(ctx, live, new(live.Get("metadata.resourceVersion").Str))
}

func (c *Client) delete(ctx context.Context, live manifest.Object, version *string) error {
	options, err := json.Marshal(metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(types.UID(live.UID())), ResourceVersion: version},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	at, pathErr := c.pathOf(ctx, live.Ref())
	if err := errors.Join(err, pathErr); err != nil {
		return err
	}
	if _, _, err := c.send(ctx, c.rest.Delete().AbsPath(at).Body(options)); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete %s: %w", live.Ref(), err)
	}
	return nil
}
