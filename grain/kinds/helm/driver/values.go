package driver

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/torq-env/torq/grain/kinds/helm"
	"github.com/torq-env/torq/grain/kinds/helm/internal/chart"
	"github.com/torq-env/torq/grain/textfile"
)

// inputsFile is ../values.yaml to the grain's commands, as in Torque.
func (d *driver) inputsFile() string { return filepath.Join(d.Dir, "values.yaml") }

func (d *driver) writeInputs(loaded *chart.Chart) (err error) {
	if d.inputs, err = loaded.Override(d.Spec.Inputs); err != nil {
		return err
	}
	return os.WriteFile(d.inputsFile(), d.inputs, 0o600)
}

// valuesFiles returns the texts of the grain's values-files, of those in its command-arguments, and last of its inputs.
func (d *driver) valuesFiles(ctx context.Context, loaded *chart.Chart) (texts [][]byte, err error) {
	var files, names []string
	for _, source := range d.Spec.PathList(helm.ValuesFilesKey) {
		file, err := d.Locate(ctx, source)
		if err != nil {
			return nil, err
		}
		files, names = append(files, file), append(names, source.Path)
	}
	for _, list := range d.flags.values("values") {
		for name := range strings.SplitSeq(list, ",") {
			file := os.Expand(name, func(variable string) string { return d.Environ[variable] })
			if !filepath.IsAbs(file) {
				file = filepath.Join(d.workDir(), file)
			}
			files, names = append(files, file), append(names, name)
		}
	}
	// The dependencies are there now, and may say more of the inputs' types. But a command may have edited the file.
	if written, _ := os.ReadFile(d.inputsFile()); bytes.Equal(written, d.inputs) {
		if err := d.writeInputs(loaded); err != nil {
			return nil, err
		}
	}
	files, names = append(files, d.inputsFile()), append(names, "../values.yaml")
	for i, file := range files {
		text, err := os.ReadFile(file)
		if text = textfile.Decode(text); err == nil {
			err = chart.CheckValues(text)
		}
		if err != nil {
			return nil, fmt.Errorf("the values file %s: %w", names[i], err)
		}
		texts = append(texts, text)
	}
	return texts, nil
}
