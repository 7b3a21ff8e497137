// Package manifest reads Kubernetes objects from YAML or JSON, as kubectl does, and knows the order to apply them in.
package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/torq-env/torq/grain/textfile"
)

// Object is the JSON of one object. It is never decoded whole, so its numbers keep their digits. It is nil for one that
// does not exist.
type Object json.RawMessage

func (o Object) MarshalJSON() ([]byte, error)     { return json.RawMessage(o).MarshalJSON() }
func (o *Object) UnmarshalJSON(text []byte) error { return (*json.RawMessage)(o).UnmarshalJSON(text) }

// Get returns the value at a path with dots.
func (o Object) Get(path string) gjson.Result { return gjson.GetBytes(o, path) }

func (o Object) UID() string { return o.Get("metadata.uid").Str }

// IsTerminating is true of an object that has been deleted, and has not gone yet.
func (o Object) IsTerminating() bool { return o.Get("metadata.deletionTimestamp").Str != "" }

func (o Object) Annotation(name string) string { return o.Get(AnnotationPath(name)).Str }

// AnnotationPath is where an annotation is, for Get.
func AnnotationPath(name string) string { return "metadata.annotations." + gjson.Escape(name) }

func (o Object) Ref() Ref {
	return Ref{o.Get("apiVersion").Str, o.Get("kind").Str, o.Get("metadata.namespace").Str, o.Get("metadata.name").Str}
}

// Ref names an object. It is stored, so its field tags never change.
type Ref struct {
	APIVersion string `json:"api_version"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// Group is the API group, which is empty for the core one.
func (r Ref) Group() string { return r.APIVersion[:max(0, strings.Index(r.APIVersion, "/"))] }

// IsCustom is true of an object whose kind comes from a CustomResourceDefinition.
func (r Ref) IsCustom() bool {
	group := r.Group()
	return strings.Contains(group, ".") && !slices.Contains(builtinGroups, strings.TrimSuffix(group, ".k8s.io"))
}

var builtinGroups = strings.Fields(`admissionregistration apiextensions apiregistration certificates coordination discovery events
	flowcontrol.apiserver networking node rbac.authorization resource scheduling storage`)

// Type is the kind, and for a custom one also the group, as in Certificate.cert-manager.io.
func (r Ref) Type() string {
	if r.IsCustom() {
		return r.Kind + "." + r.Group()
	}
	return r.Kind
}

// String is the object's address, such as "Deployment web/api". It is the same in every version of the API.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Type() + " " + r.Name
	}
	return r.Type() + " " + r.Namespace + "/" + r.Name
}

// Two types that hold other objects.
const (
	Namespace  = "Namespace"
	Definition = "CustomResourceDefinition"
)

// Wave is an object's place in the order of an apply. Objects of one wave need not wait for each other.
func (r Ref) Wave() int {
	switch r.Type() {
	case Namespace, Definition:
		return 0
	case "ResourceQuota", "LimitRange", "ServiceAccount", "Role", "ClusterRole", "StorageClass", "PriorityClass", "RuntimeClass", "IngressClass":
		return 1
	case "Pod", "ReplicaSet", "ReplicationController", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Ingress":
		return 3
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService":
		// They would call a server that is only starting.
		return 5
	}
	if r.IsCustom() {
		return 4
	}
	return 2
}

// IsFile reports whether kubectl reads a file of this name from a folder.
func IsFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
}

// IsKustomization reports whether a file of this name makes its folder a kustomization.
func IsKustomization(name string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, name)
}

// Kustomization returns the folder of the kustomization that a source names, or "" if it names none.
func Kustomization(files fs.FS, source string) string {
	entries, _ := fs.ReadDir(files, source)
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return IsKustomization(entry.Name()) }) {
		return source
	} else if IsKustomization(path.Base(source)) {
		return path.Dir(source)
	}
	return ""
}

// ReadSource reads a file, or the manifests that are directly in a folder.
func ReadSource(files fs.FS, source string) (objects []Object, err error) {
	names := []string{source}
	if entries, err := fs.ReadDir(files, source); err == nil {
		names = nil
		for _, entry := range entries {
			if IsFile(entry.Name()) && !entry.IsDir() {
				names = append(names, path.Join(source, entry.Name()))
			}
		}
	}
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		read, err := Read(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		objects = append(objects, read...)
	}
	return objects, nil
}

// Read returns the objects in a text, with each List replaced by its items.
func Read(text []byte) (objects []Object, err error) {
	const sniffed = 4096
	// The decoder divides documents only at a line feed, and would drop all but the first of a file that has none.
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(textfile.Decode(text)))
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(lines), sniffed)
	for number := 1; ; number++ {
		var document json.RawMessage
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err == nil && len(document) > 0 && string(document) != "null" {
			objects, err = appendObjects(objects, Object(document))
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
	}
}

func appendObjects(objects []Object, o Object) (_ []Object, err error) {
	ref, items := o.Ref(), o.Get("items")
	switch {
	case strings.HasSuffix(ref.Kind, "List") && ref.Name == "":
		for _, item := range items.Array() {
			if objects, err = appendObjects(objects, Object(item.Raw)); err != nil {
				return nil, err
			}
		}
		return objects, nil
	case ref.APIVersion == "" || ref.Kind == "":
		return nil, fmt.Errorf("%s is no Kubernetes object, since it lacks apiVersion or kind", cmp.Or(ref.Name, "it"))
	case ref.Name == "" && !o.Get("metadata.generateName").Exists():
		return nil, fmt.Errorf("the %s has no metadata.name, or one that is not text", ref.Kind)
	}
	return append(objects, o), nil
}
