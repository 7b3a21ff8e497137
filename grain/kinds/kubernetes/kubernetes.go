// Package kubernetes describes the kind of grain that applies manifests, and the keys that choose a cluster. Package
// driver runs it.
package kubernetes

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
	"github.com/torq-env/torq/grain/tool"
)

// The keys of every kind that deploys to a cluster.
const (
	NamespaceKey       = "target-namespace"
	CreateNamespaceKey = "create-namespace"
	KubeconfigKey      = "kubeconfig"
	WaitKey            = "wait"
	// These are under agent.kubernetes.
	SecretNameKey      = "permissions.secret-name"
	SecretNamespaceKey = "permissions.secret-namespace"
	ContextKey         = "permissions.destination-context-name"
)

// The keys of this kind alone.
const (
	SourcesKey  = "sources"
	VersionKey  = "kubectl-version"
	PostInstall = "post-kubernetes-install"
)

// Traits are those of every kind that deploys to a cluster.
const Traits = grain.HasSource | grain.Plans | grain.Rerunnable | grain.DetectsDrift | grain.KeepsLedger

var Kind kubernetes

type kubernetes struct{}

func (kubernetes) Name() string         { return "kubernetes" }
func (kubernetes) Traits() grain.Traits { return Traits | grain.FileSource }
func (kubernetes) Keys() []kind.Key     { return keys }

var keys = WithClusterKeys(
	kind.Key{Name: SourcesKey, Type: kind.Sources, ReplacesSource: true, About: "More files, folders or kustomizations to apply."},
	kind.Key{Name: VersionKey, Type: kind.Text, Check: tool.CheckConstraint, About: "The version of kubectl for a kustomization and a hook."},
	kind.Key{Name: PostInstall, Type: kind.Hook, About: "Runs once the objects are applied and ready."},
)

// WithClusterKeys adds to a kind's own keys those that say where it deploys.
func WithClusterKeys(own ...kind.Key) []kind.Key {
	return slices.Concat(own, kind.Builtins("scripts", "permissions"), []kind.Key{
		kind.AdoptKey,
		{
			Name: NamespaceKey, Old: []string{"namespace"}, Type: kind.Text, Immutable: true, Check: checkNamespace,
			About: "The namespace to deploy to. The default is that of the kubeconfig's context.",
		},
		{Name: CreateNamespaceKey, Type: kind.Text, Check: checkBool, About: "With true, a missing namespace is created, and goes at teardown."},
		{Name: KubeconfigKey, Type: kind.Value, MarksInputs: true, About: "The text of a kubeconfig for the cluster to deploy to, such as another grain's output."},
		{Name: WaitKey, Type: kind.Text, Check: checkWait, About: "How long the objects have to become ready, or false. The default is 10m."},
	})
}

func (kubernetes) Check(folder kind.Folder) error {
	if folder.File == "" && !slices.ContainsFunc(folder.Names, manifest.IsFile) && !slices.ContainsFunc(folder.Names, manifest.IsKustomization) {
		return folder.Lacks(".yaml, .yml or .json files")
	} else if folder.File == "" && slices.Contains(folder.Names, "Chart.yaml") {
		return errors.New("is a Helm chart; use `kind: helm`")
	}
	return nil
}

var namespaceForm = regexp.MustCompile(`^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$`)

func checkNamespace(name string) error {
	if !namespaceForm.MatchString(name) {
		return fmt.Errorf("%q is not a namespace's name, which has up to 63 lower-case letters, digits and inner hyphens", name)
	}
	return nil
}

func checkBool(text string) error {
	if _, err := strconv.ParseBool(text); err != nil {
		return fmt.Errorf("%q is not true or false", text)
	}
	return nil
}

func checkWait(text string) error {
	_, err := ParseWait(text)
	return err
}

// DefaultWait is as long as a Deployment's own deadline for its progress.
const DefaultWait = 10 * time.Minute

// ParseWait reads the key `wait`. It returns 0 for false.
func ParseWait(text string) (time.Duration, error) {
	if waits, err := strconv.ParseBool(text); text == "" || waits {
		return DefaultWait, nil
	} else if err == nil {
		return 0, nil
	}
	wait, err := time.ParseDuration(text)
	if err != nil || wait < 0 {
		return 0, fmt.Errorf("%q is not true, false or a duration such as 5m", text)
	}
	return wait, nil
}
