package driver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/kinds/helm/internal/chart"
	"github.com/torq-env/torq/grain/kinds/helm/internal/release"
	"github.com/torq-env/torq/grain/kinds/kubernetes/cluster"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
)

// An install begins with the definitions in a chart's crds folders. A dry run does not, and so fails on the objects of
// a kind that the cluster lacks. Those come from `helm template` instead, and are kept from the dry run by a filter.

func (d *driver) renderWithDefinitions(ctx context.Context, r *rendering, loaded *chart.Chart, args []string) error {
	files, err := d.template(ctx, loaded, args)
	if err != nil {
		return err
	}
	r.Definitions = slices.DeleteFunc(slices.Clone(files), func(file release.File) bool { return !chart.IsDefinitionFile(file.Path) })
	files = slices.DeleteFunc(files, func(file release.File) bool { return chart.IsDefinitionFile(file.Path) })
	unknown, versions, err := d.unknownObjects(ctx, files)
	switch {
	case err != nil:
		return err
	case len(unknown) == 0:
		return d.dryRun(ctx, r, args)
	case d.flags.has("post-renderer"):
		// Helm takes only one.
		r.Templates = files
		return nil
	}
	filter, restore, err := d.installFilter(versions)
	if err != nil {
		return err
	}
	defer restore()
	if err := d.dryRun(ctx, r, append(args, "--post-renderer", filter)); err != nil {
		return err
	}
	// Helm 3 does not give its hooks to the filter.
	rendered, _, err := r.objects()
	for _, u := range unknown {
		if !slices.ContainsFunc(rendered, func(o manifest.Object) bool { return o.Ref() == u.ref }) {
			r.Templates = append(r.Templates, u.File)
		}
	}
	return err
}

// template renders the chart, and its enabled definitions, for the cluster as that will be once it has those.
func (d *driver) template(ctx context.Context, loaded *chart.Chart, args []string) ([]release.File, error) {
	version, apis, err := d.Client.Capabilities(ctx)
	if err != nil {
		return nil, err
	}
	for _, text := range loaded.Definitions() {
		// A file that cannot be read is reported once it is known to be used.
		definitions, _ := manifest.Read(text)
		for _, o := range definitions {
			kinds, _ := cluster.Defined(o)
			for _, kind := range kinds {
				apis = append(apis, kind.APIVersion, kind.APIVersion+"/"+kind.Kind)
			}
		}
	}
	// Neither mode asks the cluster for the objects' kinds. In that of Helm 3, a template can still look objects up.
	mode := "--dry-run=server"
	if d.helmIs(">= 4") {
		mode = "--dry-run=client"
	}
	printed, err := d.run(ctx, slices.Concat([]string{"template"}, args,
		[]string{"--include-crds", mode, "--kube-version", version, "--api-versions", strings.Join(apis, ",")})...)
	return release.Split(string(printed)), err
}

type unknownObject struct {
	ref manifest.Ref
	release.File
}

// unknownObjects returns the objects of the API versions in which the cluster lacks a kind, and those versions.
func (d *driver) unknownObjects(ctx context.Context, files []release.File) (unknown []unknownObject, versions []string, _ error) {
	for _, file := range files {
		objects, err := manifest.Read([]byte(file.Text))
		if err != nil {
			return nil, nil, fmt.Errorf("what %s gives: %w", file.Path, err)
		}
		for _, o := range objects {
			if ref := o.Ref(); ref.IsCustom() {
				text, _ := yaml.JSONToYAML(o) // it is valid JSON
				unknown = append(unknown, unknownObject{ref, release.File{Path: file.Path, Text: string(text)}})
				if _, lacking := d.Client.Resource(ctx, ref); lacking != nil {
					versions = append(versions, ref.APIVersion)
				}
			}
		}
	}
	return slices.DeleteFunc(unknown, func(u unknownObject) bool { return !slices.Contains(versions, u.ref.APIVersion) }), versions, nil
}

// filterScript drops the documents of the API versions in the file beside it. Helm refuses an empty result.
const filterScript = `#!/bin/sh
exec awk '
	NR == FNR { lacking[$0]; next }
	/^---/ { if (!drop) printf "%s", text; text = ""; drop = 0 }
	/^[{]?"?apiVersion"?:/ { version = $2; gsub(/[",\047\r]/, "", version); drop = version in lacking }
	{ text = text $0 "\n" }
	END { if (!drop) printf "%s", text; print "---" }
' "${0%/*}/versions" -
`

const filterPlugin = `{apiVersion: v1, type: postrenderer/v1, name: torq-filter, version: 1.0.0, runtime: subprocess,
runtimeConfig: {platformCommand: [{command: "${HELM_PLUGIN_DIR}/filter"}]}}`

// installFilter returns the post-renderer's name. Helm 3 runs a program, and Helm 4 a plugin.
func (d *driver) installFilter(versions []string) (name string, restore func(), err error) {
	plugins, environ := filepath.Join(d.Dir, "helm", "plugins"), d.Environ
	dir := filepath.Join(plugins, "torq-filter")
	err = writeFiles(dir, map[string][]byte{
		"filter": []byte(filterScript), "plugin.yaml": []byte(filterPlugin), "versions": []byte(strings.Join(versions, "\n") + "\n"),
	})
	if name = filepath.Join(dir, "filter"); err == nil {
		err = os.Chmod(name, 0o700)
	}
	if d.helmIs(">= 4") {
		name, d.Environ = "torq-filter", environ.With(process.Environ{"HELM_PLUGINS": plugins})
	}
	return name, func() { d.Environ = environ }, err
}
