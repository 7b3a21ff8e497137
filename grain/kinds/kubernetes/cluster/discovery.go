package cluster

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
)

// ErrNoKind says that the cluster does not serve a kind.
var ErrNoKind = errors.New("the cluster has no such kind")

// Resource is how the API serves a kind.
type Resource struct {
	Plural     string
	Namespaced bool
}

func versionPath(apiVersion string) string {
	if strings.Contains(apiVersion, "/") {
		return "/apis/" + apiVersion
	}
	return "/api/" + apiVersion
}

// Resource looks up an object's kind. The error is ErrNoKind if the cluster lacks it.
func (c *Client) Resource(ctx context.Context, ref manifest.Ref) (Resource, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	served, known := c.served[ref.APIVersion]
	if !known {
		var err error
		if served, err = c.discover(ctx, ref.APIVersion); err != nil {
			return Resource{}, err
		}
		c.served[ref.APIVersion] = served
	}
	if resource, ok := served[ref.Kind]; ok {
		return resource, nil
	}
	return Resource{}, fmt.Errorf("%w as %s in %s", ErrNoKind, ref.Kind, ref.APIVersion)
}

func (c *Client) discover(ctx context.Context, apiVersion string) (map[string]Resource, error) {
	list, err := c.read(ctx, versionPath(apiVersion))
	if err != nil {
		return nil, fmt.Errorf("look up the API %s: %w", apiVersion, err)
	}
	served := map[string]Resource{}
	for _, resource := range list.Get("resources").Array() {
		if plural := resource.Get("name").Str; !strings.Contains(plural, "/") {
			served[resource.Get("kind").Str] = Resource{plural, resource.Get("namespaced").Bool()}
		}
	}
	return served, nil
}

// Rediscover forgets which kinds the cluster serves, since a definition may have added some.
func (c *Client) Rediscover() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.served)
}

func (c *Client) pathOf(ctx context.Context, ref manifest.Ref) (string, error) {
	resource, err := c.Resource(ctx, ref)
	if problems := slices.Concat(rest.IsValidPathSegmentName(ref.Name), rest.IsValidPathSegmentName(ref.Namespace)); len(problems) > 0 {
		return "", fmt.Errorf("the name of %s %s", ref, problems[0])
	} else if resource.Namespaced && ref.Namespace != "" {
		return path.Join(versionPath(ref.APIVersion), "namespaces", ref.Namespace, resource.Plural, ref.Name), err
	}
	return path.Join(versionPath(ref.APIVersion), resource.Plural, ref.Name), err
}

// Capabilities returns the cluster's version, and each API version that it serves, alone and as VERSION/KIND.
func (c *Client) Capabilities(ctx context.Context) (version string, apis []string, err error) {
	about, aboutErr := c.read(ctx, "/version")
	groups, err := c.read(ctx, "/apis")
	if err := errors.Join(aboutErr, err); err != nil {
		return "", nil, err
	}
	apis = []string{"v1"}
	for _, api := range groups.Get("groups.#.versions.#.groupVersion|@flatten").Array() {
		apis = append(apis, api.Str)
	}
	kinds := make([][]string, len(apis))
	_ = Each(apis, func(at int, api string) error {
		// As in Helm, an aggregated API that is down is passed over.
		served, err := c.discover(ctx, api)
		for kind := range served {
			kinds[at] = append(kinds[at], api+"/"+kind)
		}
		return err
	})
	return about.Get("gitVersion").Str, append(apis, slices.Concat(kinds...)...), nil
}

// Defined lists the kinds that a CustomResourceDefinition adds, one for each version, and says whether they are namespaced.
func Defined(definition manifest.Object) (kinds []manifest.Ref, namespaced bool) {
	for _, version := range definition.Get("spec.versions.#(served==true)#.name").Array() {
		kinds = append(kinds, manifest.Ref{APIVersion: definition.Get("spec.group").Str + "/" + version.Str, Kind: definition.Get("spec.names.kind").Str})
	}
	return kinds, definition.Get("spec.scope").Str == "Namespaced"
}
