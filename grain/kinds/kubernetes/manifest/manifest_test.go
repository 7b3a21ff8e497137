package manifest_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
)

const two = `# A comment.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  script: |
    one
    two
--- # Another.
apiVersion: v1
kind: Pod
metadata: {name: b, namespace: web}
spec: {mode: 0644, big: 123456789012345678, day: 2020-01-02, enabled: yes}
---
`

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	windows := strings.ReplaceAll(two, "\n", "\r\n")
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(windows)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{"clean": two, "CRLF": windows, "CR": strings.ReplaceAll(two, "\n", "\r"), "BOM": "\ufeff" + two, "UTF-16": string(wide)} {
		objects, err := manifest.Read([]byte(text))
		if err != nil || len(objects) != 2 {
			t.Fatalf("%s: got %d objects: %v", name, len(objects), err)
		}
		// These are kubectl's readings.
		const want = `{"big":123456789012345678,"day":"2020-01-02","enabled":true,"mode":420}`
		if got := objects[1].Get("spec").Raw; got != want || objects[0].Get("data.script").Str != "one\ntwo\n" {
			t.Errorf("%s: got %s and %s", name, objects[0], got)
		}
	}
}

func TestReadNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		"replicas: 2":                             "document 1: it is no Kubernetes object, since it lacks apiVersion or kind",
		two + "apiVersion: v1\nkind: Pod":         "the Pod has no metadata.name",
		"apiVersion: v1\nkind: Pod\n\tspec: {}\n": "line 3",
		"apiVersion: v1\nkind: List\nitems: [1]":  "no Kubernetes object",
	} {
		if _, err := manifest.Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAddressesAndOrder(t *testing.T) {
	// In the order of an apply.
	refs := []manifest.Ref{
		{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: "a.b.test"},
		{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "Role", Namespace: "web", Name: "a"},
		{APIVersion: "v1", Kind: "Service", Namespace: "web", Name: "a"},
		{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "web", Name: "a"},
		{APIVersion: "serving.knative.dev/v1", Kind: "Service", Namespace: "web", Name: "a"},
		{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingWebhookConfiguration", Name: "a"},
	}
	want := []string{
		"CustomResourceDefinition a.b.test", "Role web/a", "Service web/a", "Deployment web/a", "Service.serving.knative.dev web/a",
		"ValidatingWebhookConfiguration a",
	}
	for i, ref := range refs {
		if ref.String() != want[i] || ref.Wave() != i {
			t.Errorf("%s is in wave %d, want %s in wave %d", ref, ref.Wave(), want[i], i)
		}
	}
	gateway := manifest.Ref{APIVersion: "gateway.networking.k8s.io/v1", Kind: "Gateway"}
	if slices.ContainsFunc(refs[:4], manifest.Ref.IsCustom) || !gateway.IsCustom() {
		t.Error("a kind is taken to be custom, or built in, and is not")
	}
}
