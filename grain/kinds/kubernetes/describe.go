package kubernetes

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
	"github.com/torq-env/torq/grain/textfile"
)

// OwnNamespace has the keys with which a generated blueprint gives each environment a namespace.
func OwnNamespace() map[string]string {
	return map[string]string{NamespaceKey: "env-<< .envId | lower >>", CreateNamespaceKey: "true"}
}

// NamespaceOutput is given by every kind that deploys to a cluster.
var NamespaceOutput = kind.Output{Name: "namespace"}

// The keys of an object stand at the start of a line of YAML, or in quotes.
var (
	apiVersionKey = regexp.MustCompile(`(?m)^apiVersion *:|"apiVersion"\s*:`)
	kindKey       = regexp.MustCompile(`(?m)^kind *:|"kind"\s*:`)
)

// Recognizes does not parse, so that Describe can say what is wrong with a manifest.
func (kubernetes) Recognizes(repository fs.FS, source string) bool {
	if _, err := fs.Stat(repository, path.Join(source, "Chart.yaml")); err == nil {
		return false
	} else if manifest.Kustomization(repository, source) != "" {
		return true
	}
	names := []string{source}
	entries, _ := fs.ReadDir(repository, source)
	for _, entry := range entries {
		names = append(names, path.Join(source, entry.Name()))
	}
	return slices.ContainsFunc(names, func(name string) bool {
		if !manifest.IsFile(name) {
			return false
		}
		text, _ := fs.ReadFile(repository, name)
		text = textfile.Decode(text)
		return apiVersionKey.Match(text) && kindKey.Match(text)
	})
}

func (kubernetes) Describe(repository fs.FS, source string) (kind.Description, error) {
	described, r := kind.Description{Noun: "Kubernetes manifest", InputNoun: "input", Outputs: []kind.Output{NamespaceOutput}}, reader{FS: repository}
	var err error
	if dir := manifest.Kustomization(repository, source); dir != "" {
		described.Noun, err = "kustomization", r.readResource(dir)
	} else {
		err = r.readManifests(source)
	}
	if described.Needs = r.needs; r.mayNameNamespace {
		described.Notes = []string{"the objects may name their namespace, so the blueprint sets none; " +
			"a second environment on the same cluster would want the same objects, and be refused"}
	} else {
		described.Sets = OwnNamespace()
	}
	return described, err
}

// reader gathers what a source's files say.
type reader struct {
	fs.FS
	needs []string
	// mayNameNamespace is also true of an object that only refers to one, as a role's binding does.
	mayNameNamespace bool
}

var namespaceWord = regexp.MustCompile(`\bnamespace"? *:|\bNamespace\b`)

func (r *reader) readManifests(source string) error {
	objects, err := manifest.ReadSource(r.FS, source)
	if unreadable := new(fs.PathError); errors.As(err, &unreadable) {
		return err
	} else if err != nil {
		return &kind.Mistake{Err: err}
	} else if len(objects) == 0 {
		return &kind.Mistake{Err: errors.New("it holds no objects; only the .yaml, .yml and .json files directly in a folder are read")}
	}
	r.mayNameNamespace = slices.ContainsFunc(objects, func(o manifest.Object) bool { return namespaceWord.Match(o) })
	return nil
}

// remoteResource is an address, which may lack its scheme, as in github.com/org/repo.
var remoteResource = regexp.MustCompile(`:|^[\w-]+(\.[\w-]+)+/`)

// readResource checks that a kustomization's local resources exist. Only kustomize can say more.
func (r *reader) readResource(file string) error {
	entries, _ := fs.ReadDir(r.FS, file)
	if at := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return manifest.IsKustomization(entry.Name()) }); at >= 0 {
		file = path.Join(file, entries[at].Name())
	}
	text, err := fs.ReadFile(r.FS, file)
	text = textfile.Decode(text)
	r.mayNameNamespace = r.mayNameNamespace || namespaceWord.Match(text)
	if err != nil || !manifest.IsKustomization(path.Base(file)) {
		return err
	}
	var lists struct{ Resources, Bases, Components []string }
	if err := yaml.Unmarshal(text, &lists); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	for _, resource := range slices.Concat(lists.Resources, lists.Bases, lists.Components) {
		name := path.Join(path.Dir(file), resource)
		switch _, missing := fs.Stat(r.FS, name); {
		case missing != nil && remoteResource.MatchString(resource):
			r.mayNameNamespace = true
		case missing != nil:
			return &kind.Mistake{Err: fmt.Errorf("%s lists %s, which is not in the repository, or git ignores it", file, resource)}
		case !slices.Contains(r.needs, name):
			r.needs = append(r.needs, name)
			if err := r.readResource(name); err != nil {
				return err
			}
		}
	}
	return nil
}
