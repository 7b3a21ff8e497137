package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/torq-env/torq/grain/kind/kept"
	"github.com/torq-env/torq/grain/kinds/helm/internal/release"
	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
	"github.com/torq-env/torq/grain/source"
)

// rendering is all that a chart has given, and all that its frozen copy is made of.
type rendering struct {
	Metadata release.Metadata
	// Chart and Defaults are the chart's Chart.yaml, without its dependencies, and its values.yaml.
	Chart, Defaults []byte
	// Templates have the objects and hooks, and Definitions the files of the crds folders.
	Templates, Definitions []release.File
	Notes                  string
	// ValuesFiles are the texts that Helm was given, and Config what it made of them.
	ValuesFiles [][]byte
	Config      manifest.Object
	// Digest covers all that the grain gave Helm.
	Digest string
}

func renderingOf(r release.Revision) *rendering {
	return &rendering{Metadata: r.Chart.Metadata, Templates: r.Files(), Notes: r.Info.Notes, Config: r.Config}
}

// objects returns the rendering's objects, and the role of each. A nil rendering has none.
func (r *rendering) objects() (objects []manifest.Object, roles []string, err error) {
	if r == nil {
		return nil, nil, nil
	}
	for i, file := range slices.Concat(r.Definitions, r.Templates) {
		read, err := manifest.Read([]byte(file.Text))
		if err != nil {
			return nil, nil, fmt.Errorf("what %s gives: %w", file.Path, err)
		}
		for _, o := range read {
			role := declared
			if i < len(r.Definitions) {
				role = definition
			} else if o.Annotation(hookAnnotation) != "" {
				role = hookRole
			}
			objects, roles = append(objects, o), append(roles, role)
		}
	}
	return objects, roles, nil
}

// render fetches the chart, and has Helm render it as it would for the release.
func (d *driver) render(ctx context.Context) (*rendering, error) {
	at, loaded, err := d.prepareChart(ctx)
	if err != nil {
		return nil, err
	}
	r := &rendering{Defaults: loaded.Values}
	if r.Chart, err = loaded.WithoutDependencies(); err != nil {
		return nil, err
	} else if err := yaml.Unmarshal(r.Chart, &r.Metadata); err != nil {
		return nil, err
	} else if r.ValuesFiles, err = d.valuesFiles(ctx, loaded); err != nil {
		return nil, err
	}
	valueArgs, err := r.writeValues(filepath.Join(d.Dir, "values"))
	if err != nil {
		return nil, err
	}
	d.Step("plan")
	if r.Digest, err = d.digestOf(ctx, at, r); err != nil {
		return nil, err
	} else if r.Digest == d.Rendered && d.isAsApplied() && !d.Forced {
		// To render it again would replace a chart's random values, such as a password.
		d.Note("the chart and its values are those of revision %d, which is used as it was rendered", d.Revision)
		last := renderingOf(d.history.Last())
		r.Metadata, r.Templates, r.Notes, r.Config = last.Metadata, last.Templates, last.Notes, last.Config
		return r, nil
	}
	args := slices.Concat([]string{d.Release, at}, d.placeArgs(), valueArgs, d.flags.args(forRender|forValues))
	if !d.history.WasInstalled() && !d.flags.has("skip-crds") && len(loaded.Definitions()) > 0 {
		return r, d.renderWithDefinitions(ctx, r, loaded, args)
	}
	return r, d.dryRun(ctx, r, args)
}

func (d *driver) digestOf(ctx context.Context, at string, r *rendering) (string, error) {
	content, err := os.ReadFile(at)
	chart := string(content)
	if err != nil {
		chart, err = source.PackDownload(ctx, at, io.Discard)
	}
	parts := append([]string{chart, d.helm.Version}, d.flags.args(forRender|forValues)...)
	for _, text := range r.ValuesFiles {
		parts = append(parts, string(text))
	}
	if d.flags.has("post-renderer") {
		parts = append(parts, d.Spec.Source.Snapshot)
	}
	return kept.Key(parts...), err
}

// verb is Helm's command for the apply. After a first install has failed, an upgrade would skip the hooks of an install.
func (d *driver) verb() []string {
	if d.history.WasInstalled() {
		return append([]string{"upgrade", "--reset-values"}, d.flags.args(forUpgrade)...)
	}
	return []string{"install", "--replace"}
}

func (d *driver) dryRun(ctx context.Context, r *rendering, args []string) error {
	args = slices.Concat(d.verb(), args, []string{"--dry-run=server", "--output=json"})
	if d.helmIs(">= 3.17") {
		// torq's own check of who owns an object follows, and gives better advice.
		args = append(args, "--take-ownership")
	}
	printed, err := d.run(ctx, args...)
	if err != nil {
		return err
	}
	var dry release.Revision
	if json.Unmarshal(printed, &dry) != nil {
		return errors.New("helm's dry run did not print a release in JSON")
	}
	r.Metadata, r.Templates, r.Notes, r.Config = dry.Chart.Metadata, dry.Files(), dry.Info.Notes, dry.Config
	return nil
}

// writeValues writes the files of values into dir, and returns the flags that name them.
func (r *rendering) writeValues(dir string) (args []string, err error) {
	files := map[string][]byte{}
	for i, text := range r.ValuesFiles {
		name := fmt.Sprintf("%d.yaml", i+1)
		files[name], args = text, append(args, "--values", filepath.Join(dir, name))
	}
	return args, writeFiles(dir, files)
}

func writeFiles(dir string, files map[string][]byte) error {
	for name, text := range files {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return err
		} else if err := os.WriteFile(file, text, 0o600); err != nil {
			return err
		}
	}
	return nil
}
