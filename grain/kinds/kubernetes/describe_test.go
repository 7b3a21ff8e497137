package kubernetes

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/torq-env/torq/grain/kind"
)

func TestDescribe(t *testing.T) {
	const head = "apiVersion: v1\nkind: ConfigMap\n"
	repository := fstest.MapFS{}
	for name, text := range map[string]string{
		"plain/a.yaml":                "\ufeff" + strings.ReplaceAll(head+"metadata: {name: a}\n", "\n", "\r\n"),
		"plain/README.md":             "",
		"placed.json":                 `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "web"}}`,
		"nameless.yaml":               head,
		"broken.yaml":                 head + "metadata: [",
		"mixed/a.yaml":                head + "metadata: {name: a}\n---\nsize: 1",
		"playbook.yaml":               "- hosts: all\n  tasks:\n    - k8s:\n        apiVersion: v1\n        kind: Pod",
		"chart/Chart.yaml":            head,
		"base/kustomization.yaml":     "resources: [../plain/a.yaml]",
		"overlay/kustomization.yaml":  "resources: [../base]",
		"remote/kustomization.yaml":   "resources: ['git.example.test/a/b?ref=v1', 'https://example.test/a.yaml']",
		"mistyped/kustomization.yaml": "resources: [../bass]",
	} {
		repository[name] = &fstest.MapFile{Data: []byte(text)}
	}
	for source, want := range map[string]string{
		"plain":         "target-namespace:env-<< .envId | lower >>",
		"plain/a.yaml":  "create-namespace:true",
		"placed.json":   "map[] [] [the objects may name their namespace",
		"overlay":       ">>] [base plain/a.yaml]",
		"remote":        "map[] [] [",
		"nameless.yaml": "mistake: nameless.yaml: document 1: the ConfigMap has no metadata.name",
		"broken.yaml":   "mistake: broken.yaml: document 1: ",
		"mixed":         "mistake: mixed/a.yaml: document 2: it is no Kubernetes object",
		"mistyped":      "mistake: mistyped/kustomization.yaml lists ../bass, which is not in the repository",
		"playbook.yaml": "not recognized",
		"chart":         "not recognized",
	} {
		described, err := Kind.Describe(repository, source)
		got := fmt.Sprint(described.Sets, described.Needs, described.Notes, err)
		if mistake := new(kind.Mistake); !Kind.Recognizes(repository, source) {
			got = "not recognized"
		} else if errors.As(err, &mistake) {
			got = "mistake: " + err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s\nwant %s", source, got, want)
		}
	}
}
