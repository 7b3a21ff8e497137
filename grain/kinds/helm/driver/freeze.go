package driver

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/kinds/helm/internal/release"
)

// The texts and the definitions lie in a subchart. Helm stores a chart's own files in the release, whose size is limited,
// but not those of a subchart.
const (
	textsDir      = "charts/torq-rendered/"
	textsChart    = "{apiVersion: v2, name: torq-rendered, version: 1.0.0}"
	printTemplate = `{{ (index .Subcharts "torq-rendered").Files.Get "%d" }}`
)

// freeze writes a chart into dir that renders as this did, whatever its values. Its templates have the names of the
// chart's own. Each only prints files, so that no rendered text is rendered again.
func (r *rendering) freeze(dir string) error {
	files := map[string][]byte{"Chart.yaml": r.Chart, "values.yaml": r.Defaults, textsDir + "Chart.yaml": []byte(textsChart)}
	templates := r.Templates
	if r.Notes != "" {
		templates = append(slices.Clone(templates), release.File{Path: "/templates/NOTES.txt", Text: r.Notes})
	}
	// separators has what must come before a template's next text.
	separators := map[string]string{}
	for i, file := range templates {
		_, inChart, _ := strings.Cut(file.Path, "/")
		name := path.Join("templates", path.Clean("/"+strings.TrimPrefix(inChart, "templates/")))
		files[fmt.Sprint(textsDir, i)] = []byte(file.Text)
		files[name] = fmt.Appendf(files[name], separators[name]+printTemplate, i)
		if separators[name] = "---\n"; !strings.HasSuffix(file.Text, "\n") {
			separators[name] = "\n---\n"
		}
	}
	for i, file := range r.Definitions {
		files[fmt.Sprintf("%scrds/%04d.yaml", textsDir, i)] = []byte(file.Text)
	}
	return writeFiles(dir, files)
}
